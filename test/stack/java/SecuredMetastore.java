import java.net.InetSocketAddress;
import java.util.Map;
import javax.security.sasl.Sasl;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.IHMSHandler;
import org.apache.hadoop.hive.metastore.RetryingHMSHandler;
import org.apache.hadoop.hive.metastore.api.ThriftHiveMetastore;
import org.apache.hadoop.hive.shims.ShimLoader;
import org.apache.hadoop.hive.thrift.HadoopThriftAuthBridge;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;

/** Hive's metastore handler behind Hive's own SASL transport. It takes a keytab, a principal, and then PORT=QOP pairs. */
public class SecuredMetastore {
  public static void main(String[] args) throws Exception {
    HiveConf conf = new HiveConf();
    conf.set("hadoop.security.authentication", "kerberos");
    conf.set("hadoop.security.auth_to_local", "RULE:[1:$1] RULE:[2:$1]");
    // The stack's HDFS has no Kerberos.
    conf.set("ipc.client.fallback-to-simple-auth-allowed", "true");
    UserGroupInformation.setConfiguration(conf);
    HadoopThriftAuthBridge.Server sasl = ShimLoader.getHadoopThriftAuthBridge().createServer(args[0], args[1]);
    IHMSHandler handler = RetryingHMSHandler.getProxy(conf, new HiveMetaStore.HMSHandler("metastore", conf, false), false);
    for (int i = 2; i < args.length; i++) {
      String[] listener = args[i].split("=");
      TServerSocket socket = new TServerSocket(new InetSocketAddress("127.0.0.1", Integer.parseInt(listener[0])));
      TThreadPoolServer.Args settings = new TThreadPoolServer.Args(socket)
          .processor(sasl.wrapNonAssumingProcessor(new ThriftHiveMetastore.Processor<>(handler)))
          .transportFactory(sasl.createTransportFactory(Map.of(Sasl.QOP, listener[1], Sasl.SERVER_AUTH, "true")));
      new Thread(new TThreadPoolServer(settings)::serve).start();
    }
  }
}
