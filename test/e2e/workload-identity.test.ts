import { expect, test } from "vitest";
import { OPERATOR_NAMESPACE, STS_PORT } from "../stack/chart.ts";
import { bucketSource, s3Connection } from "../support/buckets.ts";
import { api, openNamespace, podLogs } from "../support/cluster.ts";
import { byNumber, jsonLines, numbered, resource, searchConnection } from "../support/manifests.ts";
import { startTokenServer } from "../support/token-server.ts";

const review = async (token, audiences) =>
  (await api("POST", "/apis/authentication.k8s.io/v1/tokenreviews", { spec: { token, audiences } })).status.user
    ?.username;

test("only the pods of a sync that asks get a token, which is their own namespace's and opens no Kubernetes API", async () => {
  const [ours, theirs] = [await openNamespace(), await openNamespace()];
  const { name } = ours;
  const { folder, put, store } = await bucketSource("s3")(name);
  await put("a.json", jsonLines(numbered(10)));
  const trusted = `system:serviceaccount:${name}:tributary-worker`;
  const tokens = await startTokenServer(
    async (token) => (await review(token, ["sts.amazonaws.com"])) === trusted && store.login,
    { port: STS_PORT },
  );
  const workloadIdentity = { roleArn: "arn:aws:iam::123456789012:role/lake" };
  const [, asRole] = s3Connection(store.login, {
    accessKeyId: undefined,
    secretAccessKey: undefined,
    workloadIdentity,
  });
  const load = (sync, connection, index) =>
    resource("HdfsToEsSync", sync, { source: { connection, path: folder }, target: { connection: "search", index } });
  const account = { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "tributary-worker" } };
  for (const each of [ours, theirs]) await each.apply([...searchConnection(each.server), account, asRole]);
  expect((await ours.reaches("Connection", "Connected", "lake")).ready.message).toContain("own pods");
  expect(tokens.requests).toEqual([]);

  await ours.apply([
    load(name, "lake", name),
    ...s3Connection(store.login, {}, "keyed"),
    load("keyed", "keyed", `${name}-keyed`),
  ]);
  await theirs.apply([load(theirs.name, "lake", theirs.name)]);
  for (const sync of [name, "keyed"]) await ours.reaches("HdfsToEsSync", "Completed", sync);
  expect(byNumber(await ours.search.sources(name))).toEqual(numbered(10));
  await theirs.reaches("HdfsToEsSync", "AuthenticationFailed");

  const accounts = (await ours.jobs()).map(({ metadata, spec }) => [
    metadata.name.split("-")[0],
    spec.template.spec.serviceAccountName,
  ]);
  expect(Object.fromEntries(accounts)).toEqual({ [name]: "tributary-worker", keyed: undefined });
  const seen =
    [name, theirs.name, OPERATOR_NAMESPACE].map(podLogs).join() +
    (await theirs.kubectl("get", "tributary,events", "-o", "json"));
  for (const token of new Set(tokens.requests.map(({ WebIdentityToken }) => WebIdentityToken))) {
    expect(await review(token)).toBeUndefined();
    expect(seen).not.toContain(token.split(".")[2]);
  }
});
