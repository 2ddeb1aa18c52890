import { freePort } from "./processes.ts";
import { java, serveMetastore } from "./spark.ts";

const QOPS = { authentication: "auth", integrity: "auth-int", privacy: "auth-conf", any: "auth,auth-int,auth-conf" };

/** Hive 2.3 in the KDC's realm. `uris` has an address for each protection, and one that offers them all. */
export async function startSecuredMetastore(kdc) {
  // Named as HDFS's superuser, so that it may make its warehouse there.
  const principal = `hdfs/localhost@${kdc.realm}`;
  kdc.add(principal);
  const ports = { authentication: await freePort(), integrity: await freePort(), privacy: await freePort() };
  const metastore = await serveMetastore((folder, settings, port) => {
    ports.any = port;
    const listeners = Object.entries(QOPS).map(([name, qop]) => `${ports[name]}=${qop}`);
    const properties = { ...settings, "java.security.krb5.conf": kdc.file };
    return java("SecuredMetastore", folder, properties, [kdc.newKeytab([principal]), principal, ...listeners]);
  });
  const uris = Object.fromEntries(Object.entries(ports).map(([name, port]) => [name, `thrift://localhost:${port}`]));
  return { ...metastore, uris, servicePrincipal: "hdfs/_HOST" };
}
