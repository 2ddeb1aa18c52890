// The embed step with a real server and model: what it indexes, and what it pays for.
import { describe, expect, test } from "vitest";
import { DIMENSIONS } from "../stack/embeddings.ts";
import { DESCRIPTIONS, openEmbedding, products, rewritten, useEmbeddings } from "../support/embeddings.ts";
import { fileSource } from "../support/file-source.ts";
import { jsonReply } from "../support/proxy.ts";
import { IS_FULL_SUITE } from "../support/suite.ts";

const server = useEmbeddings();
const openShop = () => openEmbedding(server, products());
const storeOf = ({ namespace }) => `tributary-state-${namespace}_embeddings`;
const isStoring = ({ url }) => url.includes("_embeddings/_bulk");
const TOO_LONG = "confidential ".repeat(600);

async function openFiles(descriptions) {
  const sync = await openEmbedding(server, fileSource);
  await sync.produce(descriptions.map((description, n) => JSON.stringify({ n, description })));
  return sync;
}

test("finds a product by a synonym, and makes no call after a change of price", async () => {
  const sync = await openShop();

  expect((await sync.run()).counters.embeddings).toEqual({ embedded: 3, reused: 1 });

  expect(sync.models.takePaid()).toEqual(DESCRIPTIONS);
  expect(await sync.mapping()).toMatchObject({
    vector: { type: "dense_vector", dims: DIMENSIONS, similarity: "cosine" },
  });
  expect(await sync.nearest("couch")).toMatchObject({ id: 1, vector_meta: { model: `models/${sync.name}` } });
  expect(await sync.nearest("sneakers")).toMatchObject({ id: 3 });

  sync.models.bodies.length = 0;
  await sync.sql("UPDATE products SET price = 5 WHERE id = 1");
  expect((await sync.run()).counters.embeddings).toEqual({ embedded: 3, reused: 2 });
  expect(await sync.nearest("couch")).toMatchObject({ id: 1, price: 5 });
  await sync.verifies();
  expect(sync.models.bodies).toEqual([]);

  await sync.sql("UPDATE products SET description = 'A bicycle' WHERE id = 4");
  await sync.run();
  expect(sync.models.takePaid()).toEqual(["A bicycle"]);
  expect(await sync.nearest("bike")).toMatchObject({ id: 4 });
});

test("a text that the server refuses is a dead letter, and the rest of its batch is paid for once", async () => {
  const sync = await openFiles([DESCRIPTIONS[0], TOO_LONG, DESCRIPTIONS[1], null, " \n", undefined, DESCRIPTIONS[2]]);

  const { counters, stdout, stderr } = await sync.run();

  expect(counters).toMatchObject({ written: 6, deadLettered: 1, embeddings: { embedded: 3, reused: 0 } });
  expect(sync.models.takePaid()).toEqual([...DESCRIPTIONS, "test"]);
  expect(await sync.deadLetters()).toMatchObject([{ reason: "TextRefused", message: /too long.*Set passages/ }]);
  expect((await sync.documents()).map(({ vector }) => vector?.length)).toEqual([
    384,
    384,
    undefined,
    undefined,
    undefined,
    384,
  ]);
  expect(stdout + stderr).not.toContain("confidential");
});

describe.runIf(IS_FULL_SUITE)("unchanged text is not embedded again", () => {
  test("by a reload, a reset, a lost index, lost state, a migration, a preview or a diff", async () => {
    const sync = await openShop();
    Object.assign(sync, { namespace: sync.name, index: { mappings: { dynamic: false } } });
    const first = await sync.run();
    const documents = await sync.documents();
    sync.models.bodies.length = 0;

    Object.assign(sync.embed, { batchSize: 2, concurrency: 1, maxTextsPerSecond: 9 });
    expect((await sync.run()).load.id).toBe(first.load.id);
    sync.spec.transforms.unshift({ filter: "true" });
    expect(await sync.run()).toMatchObject({
      load: { cause: "SpecChanged" },
      counters: { embeddings: { embedded: 0 } },
    });
    sync.spec.requests = { reset: { token: "1" } };
    expect((await sync.run()).load.cause).toBe("Reset");
    await sync.search.call("DELETE", `/${sync.name}-000001,tributary-state-${sync.name}`);
    expect((await sync.run()).counters).toMatchObject({ written: 4, embeddings: { embedded: 0 } });
    sync.index.settings = { number_of_shards: 2 };
    await sync.run();
    expect(Object.keys(await sync.search.call("GET", `/${sync.name}/_alias`))).toEqual([`${sync.name}-000002`]);
    expect((await sync.command("preview", "-n", sync.name)).stdout).toContain(String(documents[0].vector[0]));
    expect(await sync.command("diff", "-n", sync.name, "--exit-code")).toMatchObject({ exitCode: 0 });

    expect(sync.models.bodies).toEqual([]);
    expect(await sync.documents()).toEqual(expect.arrayContaining(documents));
    expect(await sync.nearest("couch")).toMatchObject({ id: 1 });
    expect(JSON.stringify(await sync.search.hits(storeOf(sync)))).not.toMatch(/sofa|kettle|shoes/);
  });

  test("after a kill just before the write, or a rejected write and its replay", async () => {
    const sync = await openFiles(DESCRIPTIONS);
    await sync.search.call("PUT", `/${sync.name}`, {
      mappings: { properties: { n: { type: "byte" } }, dynamic: "strict" },
    });
    sync.spec.maxFailedPercent = 100;
    const running = sync.start();
    await sync.proxy.onNth(1, sync.isBulk, () => running.kill());
    await running.ended;

    expect((await sync.run()).counters).toMatchObject({ deadLettered: 3, embeddings: { embedded: 0 } });
    await sync.search.call("PUT", `/${sync.name}/_mapping`, { dynamic: true });
    sync.spec.requests = { replay: { token: "1" } };
    await sync.run();

    expect(await sync.nearest("couch")).toMatchObject({ n: 0 });
    expect(sync.models.takePaid()).toEqual(DESCRIPTIONS);
  });

  test("when the store cannot be written for a while", async () => {
    const sync = await openFiles(DESCRIPTIONS);
    let failures = 3;
    sync.proxy.on(
      (request) => isStoring(request) && request.body.includes('"vector"') && failures-- > 0,
      () => jsonReply(503, {}),
    );

    expect((await sync.run()).counters).toMatchObject({ written: 3, embeddings: { embedded: 3 } });
    expect(sync.models.takePaid()).toEqual(DESCRIPTIONS);
  });

  test("under Upsert, whose sweeps make every document, and where a vector goes with its text", async () => {
    const sync = await openShop();
    sync.spec.target = { action: "Upsert" };
    await sync.run();
    await sync.sql("UPDATE products SET description = NULL WHERE id = 1");

    expect((await sync.run()).lastSweep).toMatchObject({ differing: 1 });

    expect((await sync.search.byId(sync.name))[1]).toMatchObject({ vector: null, vector_meta: null });
    expect(sync.models.takePaid()).toEqual(DESCRIPTIONS);
    await sync.verifies();
  });

  test("by an Upsert that holds only another field, which leaves the vector in place", async () => {
    const sync = await openEmbedding(server, fileSource);
    sync.spec.target = { action: "Upsert", idExpression: "doc.id" };
    const records = [
      { id: 1, description: DESCRIPTIONS[0] },
      { id: 2, description: DESCRIPTIONS[1] },
      { id: 1, price: 5 },
      { id: 2, description: null },
    ];
    await sync.produce(records.map((record) => JSON.stringify(record)));

    await sync.run();

    expect(await sync.nearest("couch")).toMatchObject({ id: 1, price: 5 });
    expect((await sync.documents()).find(({ id }) => id === 2).vector).toBeNull();
  });

  test("for a dead letter that an earlier step made, whose text is sent nowhere", async () => {
    const sync = await openFiles([...DESCRIPTIONS, "secret"]);
    sync.spec.transforms = [{ filter: "1 / (3 - doc.n) >= 0" }, { embed: sync.embed }, { remove: ["description"] }];

    expect((await sync.run()).counters).toMatchObject({ written: 3, deadLettered: 1 });

    expect(sync.models.takePaid()).toEqual(DESCRIPTIONS);
    expect((await sync.deadLetters())[0].raw).toContain("secret");
  });
});

test.runIf(IS_FULL_SUITE).each([undefined, { size: 200 }])(
  "a strict index and output take a record with no text before any vector, with the passages %j",
  async (passages) => {
    const sync = await openFiles([null]);
    const [copy, properties] = [`${sync.name}-copy`, { n: { type: "long" }, description: { type: "text" } }];
    for (const index of [sync.name, copy]) {
      await sync.search.call("PUT", `/${index}`, { mappings: { dynamic: "strict", properties } });
    }
    sync.embed.passages = passages;
    sync.spec.outputs = [{ name: "copy", index: { connection: "search", index: copy } }];

    expect((await sync.run()).counters).toMatchObject({ written: 1, outputs: { copy: { sent: 1 } } });
    expect(sync.models.takePaid()).toEqual(["test"]);

    await sync.produce([JSON.stringify({ n: 1, description: DESCRIPTIONS[0] })]);
    expect((await sync.run()).counters).toMatchObject({ written: 2, deadLettered: 0 });
    await sync.verifies();
  },
);

describe.runIf(IS_FULL_SUITE)("the store", () => {
  test("gives two syncs that embed one text at once the same vector", async () => {
    const [one, other] = [await openFiles(DESCRIPTIONS), await openFiles(DESCRIPTIONS)];
    other.embed.model = one.embed.model;
    one.models.intercept = async (_, pass) => {
      await other.run();
      return rewritten(await pass(), (data) =>
        data.map((item) => ({ ...item, embedding: item.embedding.map((x) => x * 1.01) })),
      );
    };

    await one.run();

    expect(await one.documents()).toEqual(await other.documents());
  });

  test("forgets what no record has needed for the time given, and keeps what another step wants for good", async () => {
    const sync = await openFiles(DESCRIPTIONS);
    sync.namespace = sync.name;
    sync.embed.forgetAfterDays = 1;
    await sync.run();
    const vectors = async () => (await sync.search.hits(storeOf(sync))).filter(({ _source }) => _source.vector);
    const needed = (await sync.documents())[0].vector_meta.digest;
    for (const { _id, _source } of await vectors()) {
      expect(_source.expiresAt).toBeGreaterThan(Date.now() + 86_400_000);
      const expiresAt = _id === needed ? Date.now() + 3_600_000 : 1;
      await sync.search.call("PUT", `/${storeOf(sync)}/_doc/${_id}?refresh`, { ..._source, expiresAt });
    }

    delete sync.embed.forgetAfterDays;
    await sync.produce([JSON.stringify({ description: DESCRIPTIONS[0] })]);
    await sync.run();

    expect((await vectors()).map(({ _id, _source }) => [_id, _source.expiresAt])).toEqual([[needed, undefined]]);
    expect(await sync.command("verify", "-n", sync.name)).toMatchObject({ exitCode: 0 });
    expect(sync.models.takePaid()).toEqual(DESCRIPTIONS);
  });
});

describe.runIf(IS_FULL_SUITE)("verify", () => {
  test("calls no server, takes a vector with other digits for the same, and finds one that is another", async () => {
    const sync = await openFiles([...DESCRIPTIONS, TOO_LONG]);
    sync.spec.transforms = [{ embed: sync.embed, tagOnFailure: ["no-vector"] }];
    await sync.run();
    sync.models.bodies.length = 0;
    const [first, second] = await sync.search.hits(sync.name);
    const store = ({ _id, _source }, vector) =>
      sync.search.call("PUT", `/${sync.name}/_doc/${_id}`, { ..._source, vector });

    await store(first, first._source.vector.map(Math.fround));
    await sync.verifies();
    await store(second, first._source.vector);

    expect(await sync.command("verify")).toMatchObject({ exitCode: 1, stdout: expect.stringContaining("in vector") });
    expect(sync.models.bodies).toEqual([]);
  });

  test("finds a changed text that no document holds, and is content with a _source that lacks vectors", async () => {
    const sync = await openShop();
    await sync.search.call("PUT", `/${sync.name}`, { mappings: { _source: { excludes: ["vector"] } } });
    sync.spec.transforms.push({ remove: ["description"] });
    await sync.run();
    await sync.verifies();

    await sync.sql("UPDATE products SET description = 'A lamp' WHERE id = 1");

    expect(await sync.command("verify")).toMatchObject({
      exitCode: 1,
      stdout: expect.stringContaining("vector_meta.digest"),
    });
    expect(sync.models.takePaid()).toEqual(DESCRIPTIONS);
  });
});

describe.runIf(IS_FULL_SUITE)("passages", () => {
  const filler = (n) => `Chapter ${n} is about taxes and how to file them.`;

  test("each get a vector in a nested field, and an edit pays only for those that it changes", async () => {
    const sync = await openShop();
    const write = (last) =>
      sync.sql(`UPDATE products SET description = '${[1, 2, 3].map(filler).join("\n\n")}\n\n${last}' WHERE id = 1`);
    Object.assign(sync.embed, { target: "passages", passages: { size: 60, prefix: '"passage: "' } });
    await write("The last one is about a sofa for the lounge.");
    await sync.run();

    expect(sync.models.takePaid()).toContain(`passage: ${filler(2)}`);
    expect((await sync.mapping()).passages).toMatchObject({
      type: "nested",
      properties: { vector: { dims: DIMENSIONS } },
    });
    const found = await sync.nearest("couch", { field: "passages.vector", path: "passages" });
    expect(found.passages.map(({ text }) => text).slice(0, 3)).toEqual([1, 2, 3].map(filler));

    await write("The last one is about a lamp for the lounge.");
    await sync.run();
    expect(sync.models.takePaid()).toEqual(["passage: The last one is about a lamp for the lounge."]);
    await sync.verifies();
  });
});

describe.runIf(IS_FULL_SUITE)("the server", () => {
  async function expectRight(sync) {
    const [documents, wanted] = [await sync.documents(), await server.embed(DESCRIPTIONS)];
    const cosines = wanted.map((vector, n) => vector.reduce((total, x, i) => total + x * documents[n].vector[i], 0));
    for (const cosine of cosines) expect(cosine).toBeCloseTo(1, 3);
    expect(await sync.deadLetters()).toEqual([]);
  }

  test("may want its key in another header, refuse Base64, take two texts at once, and answer out of order", async () => {
    const sync = await openFiles([...DESCRIPTIONS, "four", "five", "six"]);
    Object.assign(sync.embed, { batchSize: 3, concurrency: 2 });
    sync.models.settings = { tokenHeader: "X-Api-Key" };
    sync.models.intercept = async ({ encoding_format, input }, pass, { headers }) => {
      if (headers.authorization) return jsonReply(401, {});
      if (encoding_format || input.length > 2) return jsonReply(422, {});
      return rewritten(await pass(), (data) => data.reverse());
    };

    await sync.run();

    await expectRight(sync);
  });

  test("is left alone for as long as a 429 asks, and an outage makes no dead letter", async () => {
    const sync = await openFiles(DESCRIPTIONS);
    const replies = [
      { ...jsonReply(429, {}), headers: { "retry-after": "1" } },
      ...[500, 500, 502].map((status) => jsonReply(status, {})),
      undefined,
    ];
    const times = [];
    sync.models.intercept = (_, pass) =>
      times.push(Date.now()) <= replies.length ? replies[times.length - 1] : pass();

    await sync.run();

    expect(times[1] - times[0]).toBeGreaterThanOrEqual(1000);
    expect(sync.models.takePaid()).toEqual(DESCRIPTIONS);
    await expectRight(sync);
  });

  test("gets smaller requests if one is more than its rate limit could ever let through", async () => {
    const sync = await openFiles(DESCRIPTIONS);
    const error = { message: "Request too large for the model on tokens per min (TPM): Limit 5, Requested 9." };
    sync.models.intercept = (body, pass) => (body.input.length > 1 ? jsonReply(429, { error }) : pass());

    await sync.run();

    await expectRight(sync);
  });

  test("that comes to take a text has its row written by the next sweep", async () => {
    const sync = await openShop();
    sync.models.intercept = (body, pass) => (body.input.includes(DESCRIPTIONS[0]) ? jsonReply(413, {}) : pass());
    await sync.run();
    expect(await sync.deadLetters()).toHaveLength(1);
    sync.models.intercept = (_, pass) => pass();

    await sync.run();

    expect([(await sync.documents()).length, await sync.deadLetters()]).toEqual([4, []]);
  });

  test("gets no more requests at once, and no more texts a second, than the spec allows", async () => {
    const sync = await openFiles(Array.from({ length: 12 }, (_, n) => `text ${n}`));
    Object.assign(sync.embed, { batchSize: 2, concurrency: 2 });
    let [open, most] = [0, 0];
    const times = [];
    sync.models.intercept = async (_, pass) => {
      times.push(Date.now());
      most = Math.max(most, ++open);
      return pass().finally(() => open--);
    };
    await sync.run();
    expect([most, times.splice(0).length]).toEqual([2, 6]);

    Object.assign(sync.embed, { revision: "2", maxTextsPerSecond: 8 });
    await sync.run();
    expect(times.at(-1) - times[0]).toBeGreaterThan(900);
  });

  const spoiling = (change) => async (_, pass) => rewritten(await pass(), change);
  const withVectors = (change) => spoiling((data) => data.map((item) => ({ ...item, embedding: change(item) })));
  const quoting = (status) => (body) => jsonReply(status, { error: { message: `No: ${body.input}` } });

  test.each([
    ["has no such model", quoting(404), "ModelRefused"],
    ["refuses every text", quoting(400), "ModelRefused"],
    ["fails on every text", quoting(500), "ServerUnavailable"],
    ["is down, and says that it took too long", () => jsonReply(500, { error: "Took too long" }), "ServerUnavailable"],
    ["has no quota left", () => ({ ...jsonReply(429, {}), headers: { "retry-after": "60" } }), "RateLimited"],
    ["is no embeddings server", (body) => jsonReply(200, body), "BadEmbeddings"],
    ["gives a vector too few", spoiling((data) => data.slice(1)), "BadEmbeddings"],
    ["gives one index twice", spoiling((data) => data.map((item) => ({ ...item, index: 0 }))), "BadEmbeddings"],
    [
      "gives one short vector",
      withVectors(({ embedding, index }) => embedding.slice(index === 1 ? 1 : 0)),
      "BadEmbeddings",
    ],
    ["gives only zeros", withVectors(({ embedding }) => embedding.fill(0)), "BadEmbeddings"],
  ])("that %s stops the sync, with nothing indexed and no text shown", async (_, intercept, reason) => {
    const sync = await openFiles(DESCRIPTIONS);
    sync.models.intercept = intercept;

    const { ready, stdout, stderr } = await sync.runToFailure();

    expect(ready).toMatchObject({ reason, message: expect.stringContaining('Connection "models"') });
    expect([await sync.documents(), await sync.deadLetters()]).toEqual([[], []]);
    expect(stdout + stderr).not.toContain("sofa");
  });

  test("that refuses the key, ignores dimensions, or changes its size stops the sync too", async () => {
    const sync = await openFiles(DESCRIPTIONS);
    sync.models.key = "wrong";
    expect((await sync.runToFailure()).ready.reason).toBe("AuthenticationFailed");
    sync.models.key = server.key;
    sync.embed.dimensions = 128;
    expect((await sync.runToFailure()).ready.message).toContain("384 numbers, and not the 128 asked for");
    delete sync.embed.dimensions;
    await sync.run();

    await sync.produce(['{"description":"A lamp"}']);
    sync.spec.requests = { trigger: { token: "1" } };
    sync.models.intercept = withVectors(({ embedding }) => embedding.slice(1));

    expect((await sync.runToFailure()).ready.message).toMatch(/383 numbers.*gave 384 before.*revision/);
    expect([(await sync.documents()).length, await sync.deadLetters()]).toEqual([3, []]);
  });

  test("behind a filter that answers 403 to one text costs only that record, and none if it denies all", async () => {
    const sync = await openFiles([...DESCRIPTIONS, "<script>"]);
    sync.models.intercept = () => jsonReply(403, {});
    expect((await sync.runToFailure()).ready.reason).toBe("AccessDenied");
    expect(await sync.deadLetters()).toEqual([]);

    sync.models.intercept = ({ input }, pass) => (input.includes("<script>") ? jsonReply(403, {}) : pass());
    expect((await sync.run()).counters).toMatchObject({ written: 3, deadLettered: 1 });
    expect(await sync.deadLetters()).toMatchObject([
      { reason: "TextRefused", message: expect.stringContaining("HTTP 403 to this text") },
    ]);
  });

  test("that fails on one text for no reason that it gives, or gives it NaN, costs only that record", async () => {
    const sync = await openFiles([...DESCRIPTIONS, "poison", "nan"]);
    sync.models.intercept = async (body, pass) => {
      if (body.input.includes("poison")) return quoting(500)(body);
      return withVectors(({ embedding, index }) =>
        embedding.with(0, body.input[index] === "nan" ? null : embedding[0]),
      )(body, pass);
    };

    expect((await sync.run()).counters).toMatchObject({ written: 3, deadLettered: 2 });

    const messages = (await sync.deadLetters()).map(({ message }) => message).join();
    expect(messages).toMatch(/HTTP 500 to this text, but embeds others.*zeros or NaN/);
    expect(sync.models.takePaid().filter((text) => text !== "test")).toEqual([...DESCRIPTIONS, "nan"]);
  });
});
