import { readFileSync } from "node:fs";
import { onTestFinished } from "vitest";
import { startKdc } from "../stack/kdc.ts";
import { startSecuredMetastore } from "../stack/secured-metastore.ts";
import { asYaml, resource, secret, secretKey } from "../support/manifests.ts";

/** Gives a function that has `tributary` log in to a metastore with Kerberos, and that throws if it cannot. */
export async function kerberosLogin(tributary) {
  const servers = new AsyncDisposableStack();
  onTestFinished(() => servers.disposeAsync());
  const kdc = servers.use(await startKdc("RELEASE.TEST"));
  const { uri } = servers.use(await startSecuredMetastore(kdc));
  kdc.add("etl", "+requires_preauth");
  const kerberos = {
    principal: "etl@RELEASE.TEST",
    keytab: secretKey("login", "keytab"),
    kdcs: [kdc.address],
    // The image is entered with no /etc/hosts, so the metastore goes by its address.
    servicePrincipal: "hdfs/localhost",
  };
  const manifests = [
    { ...secret("login", {}), data: { keytab: readFileSync(kdc.newKeytab(["etl"]), "base64") } },
    resource("Connection", "metastore", { hive: { uris: [uri], kerberos } }),
  ];
  return () => tributary(["run", "--once", "--give-up-after=10s", "-f", "-"], asYaml(manifests));
}
