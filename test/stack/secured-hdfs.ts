// An HDFS of two NameNodes that speaks only HTTPS and Kerberos. It is for one test file.
import { execFile, execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { promisify } from "node:util";
import { makeCertificates } from "./certificates.ts";
import { hadoopWith, siteXml, writeHadoopConfig } from "./hdfs.ts";
import { accepts } from "./ports.ts";
import { freePort, local, runFolder, startServer, stopServer, write } from "./processes.ts";

export const REALM = "TRIBUTARY.TEST";
const SERVICE = `hdfs/localhost@${REALM}`;

function writeKeyStores(folder) {
  const { ca, server } = makeCertificates("DNS:localhost");
  const [store, pem] = [`${folder}/server.p12`, write(`${folder}/server.pem`, server.key + server.cert)];
  execFileSync("openssl", ["pkcs12", "-export", "-in", pem, "-out", store, "-passout", "pass:changeit"]);
  const settings = {
    "ssl.server.keystore.location": store,
    "ssl.server.keystore.type": "pkcs12",
    "ssl.server.keystore.password": "changeit",
  };
  write(`${folder}/config/ssl-server.xml`, siteXml(settings));
  return ca;
}

/** In the realm of the given KDC. */
export async function startSecuredHdfs(kdc) {
  const folder = runFolder("secured");
  rmSync(folder, { recursive: true, force: true });
  for (const service of ["hdfs/localhost", "HTTP/localhost"]) kdc.add(service);
  kdc.add("etl", "+requires_preauth");
  const [ca, keytab] = [writeKeyStores(folder), kdc.newKeytab(["hdfs/localhost", "HTTP/localhost"])];
  const address = async () => `localhost:${await freePort()}`;
  const nodes = await Array.fromAsync(["first", "second"], async (id) => ({
    id,
    rpc: await address(),
    https: await address(),
  }));

  mkdirSync(`${folder}/edits`);
  writeHadoopConfig(
    `${folder}/config`,
    {
      "fs.defaultFS": "hdfs://lake",
      "hadoop.tmp.dir": `${folder}/\${dfs.ha.namenode.id}`,
      "hadoop.security.authentication": "kerberos",
      "hadoop.security.auth_to_local": "RULE:[1:$1] RULE:[2:$1]",
      "hadoop.http.authentication.type": "kerberos",
      "hadoop.http.authentication.kerberos.principal": `HTTP/localhost@${REALM}`,
      "hadoop.http.authentication.kerberos.keytab": keytab,
      "hadoop.http.authentication.signature.secret.file": write(`${folder}/signature`, "signature"),
      "hadoop.http.filter.initializers": "org.apache.hadoop.security.AuthenticationFilterInitializer",
      "hadoop.security.token.service.use_ip": false,
    },
    {
      "dfs.nameservices": "lake",
      "dfs.ha.namenodes.lake": "first,second",
      ...Object.fromEntries(
        nodes.flatMap(({ id, rpc, https }) => [
          [`dfs.namenode.rpc-address.lake.${id}`, rpc],
          [`dfs.namenode.https-address.lake.${id}`, https],
        ]),
      ),
      "dfs.namenode.shared.edits.dir": `file://${folder}/edits`,
      "dfs.client.failover.proxy.provider.lake":
        "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider",
      "dfs.namenode.safemode.extension": 0,
      "dfs.permissions.enabled": false,
      "dfs.http.policy": "HTTPS_ONLY",
      "dfs.block.access.token.enable": true,
      "dfs.data.transfer.protection": "authentication",
      "dfs.web.authentication.kerberos.principal": `HTTP/localhost@${REALM}`,
      ...Object.fromEntries(
        ["namenode", "datanode"].flatMap((role) => [
          [`dfs.${role}.kerberos.principal`, SERVICE],
          [`dfs.${role}.keytab.file`, keytab],
        ]),
      ),
      "dfs.datanode.data.dir": `${folder}/data`,
      "dfs.datanode.hostname": "localhost",
      "dfs.datanode.address": await address(),
      "dfs.datanode.https.address": await address(),
      "dfs.datanode.ipc.address": await address(),
    },
  );

  const env = { KRB5_CONFIG: kdc.file, KRB5PRINCIPAL: SERVICE, KRB5KEYTAB: keytab, KRB5CCNAME: `${folder}/tickets` };
  const command = (mainClass, ...args) =>
    hadoopWith(
      `${folder}/config`,
      [`-Djava.security.krb5.conf=${kdc.file}`, "-XX:TieredStopAtLevel=1"],
      mainClass,
      args,
    );
  const run = ([java, ...args]) => promisify(execFile)(java, args, { env: { ...process.env, ...env } });
  const nameNode = (id, ...args) => command("hdfs.server.namenode.NameNode", `-Ddfs.ha.namenode.id=${id}`, ...args);
  const activate = (id) => run(command("hdfs.tools.DFSHAAdmin", "-transitionToActive", "--forceactive", id));

  await run(nameNode("first", "-format", "-force"));
  cpSync(`${folder}/first`, `${folder}/second`, { recursive: true });
  await Promise.all([
    ...nodes.map(({ id, rpc }) => startServer(`secured-${id}`, nameNode(id), { env, ready: () => accepts(rpc) })),
    startServer("secured-datanode", command("hdfs.server.datanode.DataNode"), { env, ready: () => true }),
  ]);
  execFileSync(local("kerberos/bin/kinit"), ["-k", "-t", keytab, SERVICE], { env: { ...process.env, ...env } });
  await activate("second");

  return {
    ca,
    kdc: kdc.address,
    principal: `etl@${REALM}`,
    namenodes: nodes.map(({ https }) => `https://${https}`),
    newKeytab: (...options) => readFileSync(kdc.newKeytab(["etl"], ...options)),
    async failOver() {
      await stopServer("secured-second");
      await activate("first");
    },
  };
}

export async function stopSecuredHdfs() {
  for (const name of readdirSync(runFolder("pids"))) if (name.startsWith("secured-")) await stopServer(name);
}
