import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startKdc } from "../stack/kdc.ts";
import { REALM, startSecuredHdfs, stopSecuredHdfs } from "../stack/secured-hdfs.ts";
import { inProcess } from "../support/in-process.ts";
import { bareListener } from "../support/listener-source.ts";
import { byNumber, jsonLines, numbered, resource, secret, secretKey } from "../support/manifests.ts";
import { openSync } from "../support/sync.ts";

let kdc, lake;
beforeAll(async () => void (lake = await startSecuredHdfs((kdc = await startKdc(REALM)))));
afterAll(() => Promise.all([stopSecuredHdfs(), kdc?.[Symbol.asyncDispose]()]));

const said = async (...settings) =>
  (await inProcess(["run", "--give-up-after=1ms"], securedConnection(...settings))).stderr;

function securedConnection(keytab, kerberos = {}) {
  const key = (name) => secretKey("lake", name);
  const hdfs = {
    namenodes: lake.namenodes,
    tls: { ca: key("ca") },
    kerberos: kerberos && {
      principal: lake.principal,
      keytab: key("keytab"),
      kdcs: ["127.0.0.1:1", lake.kdc],
      ...kerberos,
    },
  };
  return [
    { ...secret("lake", { ca: lake.ca }), data: { keytab: keytab.toString("base64") } },
    resource("Connection", "lake", { hdfs: { ...hdfs, kerberos: hdfs.kerberos || undefined } }),
  ];
}

test("names what is wrong with a Kerberos login", async () => {
  const stale = lake.newKeytab();
  const current = lake.newKeytab("-e", "aes128-cts-hmac-sha1-96:normal");

  expect(await said(current)).toContain("Connected");
  expect(await said(current, false)).toMatch(/AuthenticationFailed.*spec.hdfs.kerberos/);
  expect(await said(stale)).toMatch(/AuthenticationFailed.*not the principal's current one/);
  expect(await said(Buffer.from("text"))).toContain("does not hold a keytab");
  expect(await said(current, { principal: "other@TRIBUTARY.TEST" })).toContain("It has keys for: etl@TRIBUTARY.TEST");
  expect(await said(current, { servicePrincipal: "HTTP/elsewhere" })).toContain("does not know HTTP/elsewhere@");
  expect(await said(current, { kdcs: ["127.0.0.1:1"] })).toMatch(/Unreachable.*the KDC/);
});

test("a principal of a trusted realm logs in, and a realm in servicePrincipal alone changes nothing", async () => {
  await using corp = await startKdc("CORP.TEST");
  corp.add("analyst");
  kdc.trust(corp);
  const trustPath = [{ realm: REALM, kdcs: [lake.kdc] }];
  const analyst = { principal: "analyst@CORP.TEST", kdcs: [corp.address], trustPath };

  expect(await said(readFileSync(corp.newKeytab(["analyst"])), analyst)).toContain("Connected");
  expect(await said(lake.newKeytab(), { servicePrincipal: "HTTP/_HOST@ELSEWHERE" })).toContain("Connected");
});

test("names the ticket that a NameNode cannot read", async () => {
  kdc.add("HTTP/other");

  expect(await said(lake.newKeytab(), { servicePrincipal: "HTTP/other" })).toMatch(
    /AuthenticationFailed.*localhost refuses the ticket for HTTP\/other@TRIBUTARY.TEST.*key version/,
  );
});

test("writes and reads over HTTPS with Kerberos, past its tickets' life and through a failover of the NameNode", async () => {
  // Tickets so short that this test outlives several.
  kdc.admin("modprinc", "-maxlife", "4s", "etl");
  const connection = securedConnection(lake.newKeytab());
  const writer = await openSync(bareListener("http"));
  writer.others.push(...connection);
  writer.spec.outputs = [{ name: "lake", hdfs: { connection: "lake", path: "/events" } }];
  const running = await writer.follow();
  const post = (from) =>
    expect
      .poll(async () => (await writer.post(jsonLines(numbered(10, from)), { "idempotency-key": "k" })).status)
      .toBe(200);

  await post(0);
  await sleep(5000);
  await post(10);
  await lake.failOver();
  await post(20);
  await running.stop();

  const reader = await openSync((name) => ({
    manifests: (spec) => [
      ...connection,
      resource("HdfsToEsSync", name, { ...spec, source: { connection: "lake", path: "/events" } }),
    ],
  }));
  reader.spec.target = { idExpression: "doc.n" };
  await reader.run();
  expect(byNumber(await reader.documents())).toEqual(numbered(30));
});
