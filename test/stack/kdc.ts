// MIT's KDC, with a realm of its own for one test file.
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { accepts } from "./ports.ts";
import { local, loopbackAddress, runFolder, startServer, stopServer, write } from "./processes.ts";

const randomText = () => randomBytes(6).toString("hex");

/** `capaths` is that section of its krb5.conf. Its clock is `skew` seconds ahead. */
export async function startKdc(realm, { capaths = "", skew = 0 } = {}) {
  const [name, address] = [`kdc-${randomText()}`, await loopbackAddress()];
  const folder = runFolder(name);
  const config = `[libdefaults]
default_realm = ${realm}
udp_preference_limit = 1
[realms]
${realm} = {
  kdc = ${address}
  kdc_listen = ${address}
  kdc_tcp_listen = ${address}
  database_name = ${folder}/principals
  key_stash_file = ${folder}/stash
}
[capaths]
${capaths}
`;
  const file = write(`${folder}/krb5.conf`, config);
  const env = { KRB5_CONFIG: file, KRB5_KDC_PROFILE: file };
  const run = (program, ...args) =>
    execFileSync(local("kerberos/sbin", program), args, { env: { ...process.env, ...env }, stdio: "pipe" });
  const admin = (...args) => run("kadmin.local", ...args);
  run("kdb5_util", "create", "-s", "-P", randomText());
  const command = [local("kerberos/sbin/krb5kdc"), "-n", "-T", String(skew)];
  await startServer(name, command, { env, ready: () => accepts(address) });

  return {
    realm,
    address,
    file,
    admin,
    add: (principal, ...options) => admin("addprinc", "-randkey", ...options, principal),
    /** Gives the principals new keys, and the path of a keytab that holds them. */
    newKeytab(principals, ...options) {
      const keytab = `${folder}/${randomText()}.keytab`;
      for (const principal of principals) admin("ktadd", "-k", keytab, ...options, principal);
      return keytab;
    },
    /** Lets the other realm's principals into this one. */
    trust(other) {
      const args = ["addprinc", "-pw", randomText(), `krbtgt/${realm}@${other.realm}`];
      for (const each of [admin, other.admin]) each(...args);
    },
    [Symbol.asyncDispose]: () => stopServer(name),
  };
}
