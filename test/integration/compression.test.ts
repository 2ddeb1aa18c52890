import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { asJson } from "../contract/records.ts";
import { fileSource } from "../support/file-source.ts";
import { byNumber, numbered } from "../support/manifests.ts";
import { openSync, SEARCH_SERVERS } from "../support/sync.ts";

test.for(SEARCH_SERVERS)("loads and verifies with compressed requests on %s", async (server) => {
  const sync = await openSync(fileSource, server);
  sync.login.compression = "Gzip";
  await sync.produce(asJson([...numbered(500), { n: "bad" }]));
  let bulk;
  sync.proxy.on(sync.isBulk, (request, pass) => ((bulk ??= request), pass()));

  await sync.run();

  expect(gunzipSync(bulk.body).length).toBeGreaterThan(3 * bulk.body.length);
  expect(byNumber(await sync.documents())).toEqual(numbered(500));
  expect((await sync.command("verify")).stderr).toContain("1 missing, 0 extra, 0 differing");
});
