import java.net.InetSocketAddress;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.IHMSHandler;
import org.apache.hadoop.hive.metastore.RetryingHMSHandler;
import org.apache.hadoop.hive.metastore.TUGIBasedProcessor;
import org.apache.hadoop.hive.metastore.conf.MetastoreConf;
import org.apache.hadoop.hive.metastore.security.TUGIContainingTransport;
import org.apache.hadoop.hive.metastore.utils.SecurityUtils;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;

/** Hive 3's metastore handler on loopback. It takes a port, a second one for TLS, a keystore and its password. */
public class Metastore3 {
  public static void main(String[] args) throws Exception {
    Configuration conf = MetastoreConf.newMetastoreConf();
    IHMSHandler handler = RetryingHMSHandler.getProxy(conf, new HiveMetaStore.HMSHandler("metastore", conf, false), false);
    TServerSocket secured = SecurityUtils.getServerSSLSocket("127.0.0.1", Integer.parseInt(args[1]), args[2], args[3], List.of());
    TServerSocket plain = new TServerSocket(new InetSocketAddress("127.0.0.1", Integer.parseInt(args[0])));
    for (TServerSocket socket : List.of(secured, plain)) {
      TThreadPoolServer.Args settings = new TThreadPoolServer.Args(socket)
          .processor(new TUGIBasedProcessor<>(handler))
          .transportFactory(new TUGIContainingTransport.Factory());
      new Thread(new TThreadPoolServer(settings)::serve).start();
    }
  }
}
