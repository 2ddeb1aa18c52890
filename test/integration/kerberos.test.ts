// Real KDCs, and a real metastore in the realm LAKE. LAKE trusts HUB, which trusts both CORP and GUEST.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { Metastore } from "../../src/connectors/hive/metastore.ts";
import { KerberosLogin } from "../../src/connectors/kerberos/login.ts";
import { PARQUET } from "../../src/tables/hive/serdes.ts";
import { startKdc } from "../stack/kdc.ts";
import { startSecuredMetastore } from "../stack/secured-metastore.ts";
import { startMetastore } from "../stack/spark.ts";
import { openExport } from "../support/export.ts";
import { fileSource } from "../support/file-source.ts";
import { inProcess } from "../support/in-process.ts";
import { resource, secret, secretKey } from "../support/manifests.ts";
import { inFullSuite, IS_FULL_SUITE } from "../support/suite.ts";
import { openSync } from "../support/sync.ts";

const timeouts = { timeout: 120_000 };
const servers = new AsyncDisposableStack();
let lake, hub, corp, guest, metastore;

beforeAll(async () => {
  const start = async (...args) => servers.use(await startKdc(...args));
  lake = await start("LAKE.TEST", { capaths: "CORP.TEST = {\n LAKE.TEST = HUB.TEST\n}" });
  [hub, corp, guest] = await Promise.all(["HUB.TEST", "CORP.TEST", "GUEST.TEST"].map((realm) => start(realm)));
  lake.trust(hub);
  for (const each of [corp, guest]) hub.trust(each);
  metastore = servers.use(await startSecuredMetastore(lake));
}, 600_000);
afterAll(() => servers.disposeAsync());

const pathOf = (...kdcs) => kdcs.map(({ realm, address }) => ({ realm, kdcs: [address] }));

let users = 0;
/** A new principal. `keytab` is what its Secret holds. */
function userOf(kdc, ...options) {
  const name = `user${users++}`;
  kdc.add(name, ...options);
  const user = {
    name,
    rekey: (...how) => readFileSync(kdc.newKeytab([name], ...how)).toString("base64"),
    readSecret: () => Promise.resolve(user.keytab),
    kerberos: {
      principal: `${name}@${kdc.realm}`,
      keytab: secretKey("login", "keytab"),
      kdcs: [kdc.address],
      servicePrincipal: metastore.servicePrincipal,
    },
    open: (kerberos, hive) => Metastore.open({ name: "hive", ...user.spec(kerberos, hive) }, user.readSecret, timeouts),
    spec: (kerberos, hive) => ({ uris: [metastore.uris.any], kerberos: { ...user.kerberos, ...kerberos }, ...hive }),
    manifests: (...settings) => [
      { ...secret("login", {}), data: { keytab: user.keytab } },
      resource("Connection", "metastore", { hive: user.spec(...settings) }),
    ],
    async finding(...settings) {
      try {
        using client = await user.open(...settings);
        return (await client.table("absent")) ?? "Connected";
      } catch ({ reason, message }) {
        return `${reason}: ${message}`;
      }
    },
  };
  user.keytab = user.rekey();
  return user;
}

/** Passes TCP on to a server. `edit` may change each chunk that comes back. */
async function tap(address, edit = (chunk) => chunk) {
  const [seen, { hostname, port }] = [[], new URL(address)];
  const server = createServer((client) => {
    const upstream = connect(Number(port), hostname);
    for (const [from, to, pass] of [
      [client, upstream, (chunk) => chunk],
      [upstream, client, edit],
    ]) {
      from.on("data", (chunk) => seen.push(chunk) && to.write(pass(chunk)));
      from.on("error", () => undefined).on("close", () => to.end());
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { address: `localhost:${server.address().port}`, traffic: () => Buffer.concat(seen) };
}

describe("a metastore with Kerberos", () => {
  test.for([
    ["authentication", true],
    ["integrity", true],
    ["privacy", false],
    ["any", false],
  ])("that offers %s takes and gives back a table larger than a SASL buffer", async ([name, isReadable]) => {
    const wire = await tap(metastore.uris[name]);
    using client = await userOf(lake).open({}, { uris: [`thrift://${wire.address}`] });
    const parameters = Object.fromEntries(Array.from({ length: 40 }, (_, n) => [`p${n}`, "visible ".repeat(400)]));
    const columns = [{ name: "id", type: "int" }];

    await client.createTable(`under_${name}`, {
      ...{ ...PARQUET, type: "MANAGED_TABLE", location: "", columns, partitionColumns: [] },
      ...{ serdeParameters: {}, parameters },
    });

    expect(await client.table(`under_${name}`)).toMatchObject({ columns, parameters });
    expect(wire.traffic().includes("visible")).toBe(isReadable);
  });

  test("under integrity, a reply that was altered on its way is refused", async () => {
    const forge = (chunk) => Buffer.from(chunk.toString("latin1").replace("not found", "not FOUND"), "latin1");
    const finding = async (name) =>
      userOf(lake).finding({}, { uris: [`thrift://${(await tap(metastore.uris[name], forge)).address}`] });

    expect(await finding("authentication")).toBe("Connected");
    expect(await finding("integrity")).toMatch(/^Unreachable: .*(Integrity|MIC|modified)/i);
  });

  test("is refused if it offers less than spec.hive.protection", async () => {
    const finding = (name, protection) => userOf(lake).finding({}, { uris: [metastore.uris[name]], protection });

    expect(await finding("integrity", "privacy")).toMatch(/^AuthenticationFailed: .*offers integrity at most/);
    expect(await finding("privacy", "integrity")).toBe("Connected");
  });

  test("says what a Connection without Kerberos lacks, or which ticket it cannot read", async () => {
    lake.add("hive/localhost");

    expect(await userOf(lake).finding({}, { kerberos: undefined })).toMatch(/^Unreachable: .*wants Kerberos/);
    expect(await userOf(lake).finding({ servicePrincipal: undefined })).toMatch(
      /^AuthenticationFailed: .*localhost refuses the ticket for hive\/localhost@LAKE.TEST \(GSS initiate failed\)/,
    );
  });

  test("registers an export, which a sync then loads, for a principal two realms away", async () => {
    const others = userOf(corp, "+requires_preauth").manifests({ trustPath: pathOf(hub, lake) });
    const [exported, sync] = [await openExport(), await openSync(fileSource)];
    const hive = { connection: "metastore", table: "exported" };
    await exported.create({ id: { type: "long" } });
    await exported.add([{ id: 7 }]);
    sync.others = others;
    sync.spec = { source: { path: undefined, hive } };

    await exported.run({ target: { format: { parquet: {} }, hive } }, { others });
    await sync.run();

    expect(await sync.documents()).toEqual([{ id: 7 }]);
  });
});

test.for(inFullSuite("Kerberos"))("a metastore that has no %s is named as such", async () => {
  await using plain = await startMetastore();
  const user = userOf(lake);
  const endpoint = { name: "hive", ...user.spec({}, { uris: [plain.uri.replace("127.0.0.1", "localhost")] }) };

  await expect(Metastore.open(endpoint, user.readSecret, { timeout: 5000 })).rejects.toThrow("may not have Kerberos");
});

describe("trust between realms", () => {
  test("is followed directly and along a path", async () => {
    expect(await userOf(hub).finding({ trustPath: pathOf(lake) })).toBe("Connected");
    expect(await userOf(corp).finding({ trustPath: pathOf(hub, lake) })).toBe("Connected");
  });

  test("names the step that fails", async () => {
    const [user, down] = [userOf(corp), { realm: hub.realm, address: "127.0.0.1:1" }];

    expect(await user.finding()).toMatch(/does not know hdfs\/localhost@CORP.TEST.*trustPath/);
    expect(await user.finding({ trustPath: pathOf(lake) })).toMatch(/krbtgt\/LAKE.TEST@CORP.TEST.*no such trust/);
    expect(await user.finding({ trustPath: pathOf(down, lake) })).toMatch(/^Unreachable: .*the KDC 127.0.0.1:1/);
    expect(await userOf(guest).finding({ trustPath: pathOf(hub, lake) })).toMatch(/LAKE.TEST forbids.*capaths/);

    await using rekeyed = await startKdc("REKEYED.TEST");
    lake.trust(rekeyed);
    rekeyed.admin("cpw", "-randkey", `krbtgt/${lake.realm}@${rekeyed.realm}`);
    expect(await userOf(rekeyed).finding({ trustPath: pathOf(lake) })).toContain("same key and key version");
    rekeyed.admin("modprinc", "-kvno", "1", `krbtgt/${lake.realm}@${rekeyed.realm}`);
    expect(await userOf(rekeyed).finding({ trustPath: pathOf(lake) })).toContain("The key of their trust");
  });

  test.for([
    [() => ({ trustPath: pathOf(hub, corp) }), undefined, "each realm once"],
    [() => ({ trustPath: pathOf(hub), servicePrincipal: "hive/_HOST@LAKE.TEST" }), undefined, "end with LAKE.TEST"],
    [() => ({ trustPath: [{ realm: "A\n[plugins]", kdcs: ["kdc"] }] }), undefined, "must be a realm"],
    [() => ({}), { kerberos: undefined, protection: "privacy" }, "needs spec.hive.kerberos"],
  ])("a spec that cannot be right is refused (%#)", async ([kerberos, hive, problem]) => {
    const { stderr } = await inProcess(["run", "--give-up-after=1ms"], userOf(corp).manifests(kerberos(), hive));
    expect(stderr).toContain(problem);
  });
});

describe("a login", () => {
  test.for(["aes128-cts-hmac-sha1-96", "aes256-cts-hmac-sha1-96", "aes256-cts-hmac-sha384-192"])(
    "works with a key of %s",
    async (type) => {
      const user = userOf(lake, "+requires_preauth");
      user.keytab = user.rekey("-e", `${type}:normal`);
      expect(await user.finding()).toBe("Connected");
    },
  );

  describe.for(["+requires_preauth", "-requires_preauth"])("with %s", (option) => {
    test("names a key that is out of date, and goes on with a new keytab", async () => {
      const user = userOf(lake, option);
      const login = new KerberosLogin("Connection", user.kerberos, user.readSecret, timeouts);
      for (const how of [[], ["-e", "aes256-cts-hmac-sha384-192:normal"]]) {
        const current = user.rekey(...how);
        await expect(login.authorizationFor("localhost")).rejects.toThrow(/of version \d, is not the principal's/);
        user.keytab = current;
        expect(await login.authorizationFor("localhost")).toMatch(/^Negotiate /);
        login.refusedBy("localhost", "http", "");
      }
    });

    test.for([3600, -3600])("names a KDC whose clock is %i seconds off", async (skew) => {
      await using skewed = await startKdc("SKEWED.TEST", { skew });
      expect(await userOf(skewed, option).finding()).toMatch(/^AuthenticationFailed: .*clock is too far/);
    });
  });

  test("names a principal that is unknown or locked", async () => {
    const [deleted, locked] = [userOf(lake), userOf(lake, "-allow_tix")];
    lake.admin("delprinc", deleted.name);

    expect(await deleted.finding()).toContain("the KDC does not know the principal");
    expect(await locked.finding()).toContain("disabled, locked or expired");
  });

  test("is its Connection's alone, even beside another of the same principal and realm", async () => {
    await using namesake = await startKdc(lake.realm);
    namesake.add("hdfs/localhost");
    const user = userOf(lake);
    users--;
    const other = userOf(namesake);
    expect(other.kerberos.principal).toBe(user.kerberos.principal);
    const findings = () => [user.finding(), other.finding(), other.finding({ kdcs: [lake.address] })];

    using open = await user.open();
    const found = await Promise.all(Array.from({ length: 4 }, () => Promise.all(findings())));

    const expected = ["Connected", expect.stringMatching(/refuses the ticket/), expect.stringMatching(/current one/)];
    expect(found).toEqual(Array(4).fill(expected));
    expect(await open.table("absent")).toBeUndefined();
  });

  test.for(["a\\", "a\0b", "a\n[plugins]", "FILE:/etc/krb5.keytab", "/", "%{uid}"])(
    "takes the service %j for a name and nothing else",
    async (servicePrincipal) => {
      expect(await userOf(lake).finding({ servicePrincipal })).toContain(`does not know ${servicePrincipal}@LAKE.TEST`);
    },
  );

  test("asks the KDC once for many requests at a time", async () => {
    const [user, wire] = [userOf(lake), await tap(`kerberos://${lake.address}`)];
    let reads = 0;
    const readSecret = () => (reads++, user.readSecret());
    const login = new KerberosLogin("Connection", { ...user.kerberos, kdcs: [wire.address] }, readSecret, timeouts);

    const headers = await Promise.all(Array.from({ length: 20 }, () => login.authorizationFor("localhost")));

    expect([reads, new Set(headers).size]).toEqual([1, 20]);
  });

  test("ends in a fault or a ticket, whichever byte of a KDC's replies is damaged", async () => {
    const user = userOf(lake, "+requires_preauth");
    let [damaged, position] = [0, 0];
    // Spares each frame's length, since a longer one would only be waited for.
    const damage = (chunk) => chunk.map((byte, at) => (at > 3 && position++ === damaged ? byte ^ 0x85 : byte));
    const kdcs = [(await tap(`kerberos://${lake.address}`, damage)).address];
    const reasons = new Set();

    for (; damaged < 1800; damaged += IS_FULL_SUITE ? 3 : 23) {
      position = 0;
      const login = new KerberosLogin("Connection", { ...user.kerberos, kdcs }, user.readSecret, timeouts);
      await login.authorizationFor("localhost").catch((error) => reasons.add(error.reason ?? error));
    }

    expect([...reasons]).toEqual(["AuthenticationFailed"]);
  });
});

describe("the process that runs the library", () => {
  function helpers() {
    const children = readFileSync(`/proc/self/task/${process.pid}/children`, "utf8").match(/\d+/g) ?? [];
    return children
      .filter((pid) => readFileSync(`/proc/${pid}/cmdline`, "utf8").includes("src/connectors/kerberos"))
      .map(Number);
  }

  test.for([
    ["crashes", "SIGKILL", timeouts, /ended with SIGKILL/],
    ["hangs", "SIGSTOP", { timeout: 2000 }, /no reply within 2 seconds/],
  ])("is replaced if it %s during a login", async ([, signal, patience, cause]) => {
    const user = userOf(lake);
    await user.finding();
    const [pid] = helpers();
    const wire = await tap(`kerberos://${lake.address}`, (chunk) => (process.kill(pid, signal), chunk));
    const login = new KerberosLogin(
      "Connection",
      { ...user.kerberos, kdcs: [wire.address] },
      user.readSecret,
      patience,
    );

    const fault = await login.authorizationFor("localhost").catch((error) => error);

    expect(fault).toMatchObject({ reason: "KerberosUnavailable", message: expect.stringMatching(cause) });
    expect(await user.finding()).toBe("Connected");
    await expect.poll(helpers).toEqual([expect.not.toBeOneOf([pid])]);
  });

  test("is one for all Connections, and ends once it is idle", async () => {
    const clients = await Promise.all([lake, lake, lake].map((kdc) => userOf(kdc).open()));
    expect(helpers()).toHaveLength(1);

    vi.useFakeTimers({ toFake: ["setTimeout"] });
    for (const client of clients) client[Symbol.dispose]();
    vi.runAllTimers();
    vi.useRealTimers();

    await expect.poll(helpers).toEqual([]);
  });
});
