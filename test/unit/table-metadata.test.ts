// Real tables whose metadata a test has edited, to what other writers give or to what must be refused.
import { crc32, gunzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { parseExact } from "../../src/core/json.ts";
import { diffSnapshot, trackedFileOf } from "../../src/tables/diff.ts";
import { asTexts, memoryStore, plan, readRecorded, recorded, RECORDED_IN } from "../support/table-reading.ts";

const pathsIn = ({ files }, pattern) => [...files.keys()].filter((path) => pattern.test(path)).sort();
const faultOf = (step, context) =>
  readRecorded(step, context).then(
    () => expect.unreachable("The table was read."),
    ({ blame, reason, message }) => `${blame}/${reason}: ${message}`,
  );

describe.each([
  ["iceberg-positions", "vectors beside position deletes"],
  ["iceberg-equality", "global, null and two-column keys, in avro"],
  ["delta-log", "a V2 checkpoint in json"],
  ["delta-log", "restored after a checkpoint in parts"],
])("%s, %s", (name, stepName) => {
  const DAMAGE = {
    missing: (files, path) => files.delete(path),
    empty: (files, path) => files.set(path, Buffer.alloc(0)),
    "cut short": (files, path) => files.set(path, files.get(path).subarray(0, -5)),
    // Such a file is still valid Avro.
    "cut after its first block or its header": (files, path) => {
      const bytes = files.get(path);
      files.set(path, bytes.subarray(0, path.endsWith(".avro") ? bytes.indexOf(bytes.subarray(-16)) + 16 : 7));
    },
  };

  test.each(Object.keys(DAMAGE))("any file that is %s is named, or is not needed", async (damage) => {
    const step = recorded(name)[stepName];
    const store = memoryStore(step.files);
    const { snapshot } = await readRecorded(step, { store });
    let named = 0;
    for (const path of new Set(store.opened)) {
      const files = new Map(step.files);
      DAMAGE[damage](files, path);
      const outcome = await readRecorded({ ...step, files }).catch((error) => error);
      if (outcome.rows) {
        // With its newest commit gone, a table is rightly read as it was before.
        if (outcome.snapshot.id === snapshot.id) expect(outcome.rows, path).toEqual(step.rows);
        else {
          expect([damage, path]).toEqual([
            "missing",
            pathsIn(step, /\d\.json$|v\d+\.metadata/).findLast((each) => store.opened.includes(each)),
          ]);
        }
        continue;
      }
      expect(outcome.blame, path).toBe("file");
      // The sync names a data file itself.
      if (outcome.message.includes(path)) named++;
      else expect(path, outcome.message).toMatch(/\/(data\/.*|part-[^/]*)$/);
    }
    expect(named).toBeGreaterThan(0);
  });
});

describe("Iceberg", () => {
  const FOLDER = "/db/parquet/metadata";
  function table(edit = () => {}) {
    const step = recorded("iceberg-positions").parquet;
    const version = Number(step.files.get(`${FOLDER}/version-hint.text`));
    const path = `${FOLDER}/v${version}.metadata.json`;
    const metadata = parseExact(step.files.get(path).toString());
    edit(metadata);
    step.files.set(path, Buffer.from(JSON.stringify(metadata)));
    return { ...step, version, path };
  }

  test.each([
    ["format version 4", (metadata) => (metadata["format-version"] = 4)],
    ["encryption", (metadata) => (metadata.snapshots.at(-1)["key-id"] = "k")],
    ['column "v" is of the type "interval"', (metadata) => (metadata.schemas[0].fields[2].type = "interval")],
  ])("refuses %s by name", async (words, edit) => {
    expect(await faultOf(table(edit))).toMatch(new RegExp(`^spec/TableUnsupported: .*${words}`));
  });

  test("reads a table again once a column that cannot be read has been dropped", async () => {
    const step = table(({ schemas }) =>
      schemas.push({ "schema-id": 7, fields: [{ id: 9, name: "x", type: "interval" }] }),
    );
    expect((await readRecorded(step)).rows).toEqual(step.rows);
  });

  test("reads the earliest form of metadata, which has one schema and lists its manifests itself", async () => {
    const step = recorded("iceberg-types").parquet;
    const [path] = pathsIn(step, /v2\.metadata/);
    const { location, schemas, snapshots } = parseExact(step.files.get(path).toString());
    const manifests = pathsIn(step, /-m0\.avro/).map((each) => `file:${RECORDED_IN}${each}`);
    const earliest = {
      ...{ "format-version": 1, location, schema: schemas[0], "partition-spec": [], "current-snapshot-id": 5 },
      snapshots: [{ "snapshot-id": 5, "timestamp-ms": snapshots[0]["timestamp-ms"], manifests }],
    };
    step.files.set(path, Buffer.from(JSON.stringify(earliest)));
    expect((await readRecorded(step)).rows).toEqual(step.rows);
  });

  test("refuses a file whose column cannot be of the table's type", async () => {
    const step = table((metadata) => (metadata.schemas[0].fields[2].type = "long"));
    expect(await faultOf(step)).toMatch(
      /^file\/.*"v" is of the type text, which cannot be read as the table's integer/,
    );
  });

  test("refuses imported files once the name mapping is gone, rather than read them as nulls", async () => {
    const step = recorded("iceberg-imported").parquet;
    for (const path of pathsIn(step, /metadata\.json/)) {
      step.files.set(
        path,
        Buffer.from(gunzipSync(step.files.get(path)).toString().replace("schema.name-mapping", "lost")),
      );
    }
    expect(await faultOf(step)).toMatch(/^file\/.*no field ids/);
  });

  test.each(["1", "", "junk", "99", undefined])("finds the newest version when the hint is %j", async (hint) => {
    const step = table();
    if (hint === undefined) step.files.delete(`${FOLDER}/version-hint.text`);
    else step.files.set(`${FOLDER}/version-hint.text`, Buffer.from(hint));
    expect((await readRecorded(step)).rows).toEqual(step.rows);
  });

  test("reads the version of a metadata file that is named", async () => {
    const { rows } = await readRecorded({ ...table(), source: { iceberg: { path: `${FOLDER}/v2.metadata.json` } } });
    expect(rows).toHaveLength(10);
  });

  test("reads a copy of a table from the copy's own files", async () => {
    const step = table();
    const files = new Map([...step.files].map(([path, bytes]) => [path.replace("/db/parquet", "/copy"), bytes]));
    const store = memoryStore(files, "/elsewhere");
    expect((await readRecorded({ source: { iceberg: { path: "/copy/" } }, files }, { store })).rows).toEqual(step.rows);
  });

  test("guesses the version of a catalog's table only when told to, and not between rivals", async () => {
    const step = table();
    const bytes = step.files.get(step.path);
    for (const path of pathsIn(step, /metadata\.json|hint/)) step.files.delete(path);
    step.files.set(`${FOLDER}/00004-a.metadata.json`, bytes);
    expect(await faultOf(step)).toMatch(/^spec\/InvalidSpec: .*set guessVersion/);
    step.source.iceberg.guessVersion = true;
    expect((await readRecorded(step)).rows).toEqual(step.rows);
    step.files.set(`${FOLDER}/00004-b.metadata.json`, bytes);
    expect(await faultOf(step)).toMatch(/rival/);
  });

  test("waits for a table, a branch or a tag that does not exist", async () => {
    for (const iceberg of [{ path: "/none" }, { path: "/db/parquet", ref: "none" }, { path: "/a/v1.metadata.json" }]) {
      expect(await faultOf({ ...table(), source: { iceberg } })).toMatch(/^environment\/TableNotFound/);
    }
  });

  test("refuses a file that is listed twice with different deletes, which no number of passes would settle", async () => {
    const step = table();
    const { snapshot, files } = await plan(step.source, { store: memoryStore(step.files) });
    const context = { snapshot, scope: "", keysOnSchema: false, load: "load", floor: 0, wasRead: true };
    const saved = { file: trackedFileOf(files[0], context), load: "load", state: "closed", issued: 1, suspects: [] };
    const listedAgain = (changes) => diffSnapshot([files[0], { ...files[0], ...changes }], [saved], [], context);

    expect((await listedAgain({})).found.tasks.length).toBe(0);
    await expect(listedAgain({ deletes: "other" })).rejects.toThrow(`${files[0].path}: The table lists it twice`);
  });

  test("reads no file outside the Connection, or above the table", async () => {
    const listedAt = (uri) => table((metadata) => (metadata.snapshots.at(-1)["manifest-list"] = uri));
    expect(await faultOf(listedAt("s3://other/list.avro"))).toMatch(/^spec\/TableOnOtherCluster: .*s3:\/\/other/);
    expect(await faultOf(listedAt("s3n://ID:SECRET@other/list.avro"))).toContain("has files on s3n://other,");
    expect(await faultOf(listedAt(`file:${RECORDED_IN}/db/parquet/../list.avro`))).toMatch(/has \.\. in it/);
  });
});

describe("Delta", () => {
  const actionsOf = (bytes) => bytes.toString().trim().split("\n").map(parseExact);
  const commitsOf = (step) =>
    pathsIn(step, /\/\d+\.json$/).filter((path) => path.startsWith(`${step.source.delta.path}/`));
  const latest = (step, kind) =>
    commitsOf(step)
      .flatMap((path) => actionsOf(step.files.get(path)))
      .flatMap((action) => action[kind] ?? [])
      .at(-1);

  function commit(step, ...actions) {
    const path = commitsOf(step)
      .at(-1)
      .replace(/\d{20}/, (version) => String(Number(version) + 1).padStart(20, "0"));
    step.files.set(path, Buffer.from(actions.map((action) => JSON.stringify(action)).join("\n")));
    return step;
  }

  function withSchema(step, edit) {
    const metaData = latest(step, "metaData");
    const schema = JSON.parse(metaData.schemaString);
    edit(Object.fromEntries(schema.fields.map((field) => [field.name, field])));
    return commit(step, { metaData: { ...metaData, schemaString: JSON.stringify(schema) } });
  }

  test.each([
    ['feature "catalogManaged"', { minReaderVersion: 3, readerFeatures: ["deletionVectors", "catalogManaged"] }],
    ["reader version 4", { minReaderVersion: 4 }],
  ])("refuses %s by name", async (words, protocol) => {
    const step = commit(recorded("delta-log").vectors, { protocol });
    expect(await faultOf(step)).toMatch(new RegExp(`^spec/TableUnsupported: .*${words}`));
  });

  test("passes over features and actions that concern only writers", async () => {
    const protocol = { minReaderVersion: 3, readerFeatures: ["deletionVectors"], writerFeatures: ["newOne"] };
    const step = commit(
      recorded("delta-log").vectors,
      { protocol },
      { newAction: { add: 1 } },
      { commitInfo: { timestamp: "?" } },
    );
    expect((await readRecorded(step)).rows).toEqual(step.rows);
  });

  // Spark 3.5 widens only whole numbers.
  test("widens each type as the protocol allows, and refuses any other change", async () => {
    const changed = (types) =>
      withSchema(recorded("delta-types").types, (fields) => {
        for (const [name, type] of Object.entries(types)) {
          Object.assign(fields[name], {
            type,
            metadata: { "delta.typeChanges": [{ fromType: fields[name].type, toType: type }] },
          });
        }
      });
    const wider = { id: "decimal(22,2)", n: "double", f: "double", price: "decimal(12,4)", day: "timestamp_ntz" };
    const rows = (await readRecorded(changed(wider))).rows.join();
    for (const value of [
      '"id":9223372036854775807.00,',
      '"n":-2147483648.0,',
      '"f":1.100000023841858,',
      '"price":1.1000,',
      '"day":"0001-01-01T00:00:00Z"',
    ]) {
      expect(rows).toContain(value);
    }
    expect(await faultOf(changed({ n: "string" }))).toMatch(
      /^spec\/TableUnsupported: .*"n" was changed from integer to string/,
    );
  });

  test("matches a column's name in any case", async () => {
    const step = withSchema(recorded("delta-log").vectors, ({ v, p }) => ([v.name, p.name] = ["V", "P"]));
    expect((await readRecorded(step)).rows).toEqual(
      asTexts(step.rows.map(parseExact).map(({ id, v, p }) => ({ id, V: v, P: p }))),
    );
  });

  test.each([
    ["at", "2024-07-01T12:00:00.000001Z", '"2024-07-01T12:00:00.000001Z"'],
    ["at", "2024-07-01T12:00:00-01:30", '"2024-07-01T13:30:00Z"'],
    ["at", "2024-07-01 12:00:00", '"2024-07-01T10:00:00Z"'],
    ["d", "1E-8", "0.00000001"],
    ["d", "-2.5", "-2.50000000"],
    ["f", "-inf", '"-Infinity"'],
    ["x", "\\u0000\\u00FF", '"AP8="'],
    ["s", "", "null"],
  ])("reads the partition value %s=%j", async (name, text, json) => {
    const step = recorded("delta-types").partitions;
    const add = latest(step, "add");
    commit(step, { add: { ...add, partitionValues: { ...add.partitionValues, [name]: text } } });
    expect((await readRecorded(step, { timeZone: "Europe/Berlin" })).rows.join()).toContain(`"${name}":${json}`);
  });

  test("names the column of a partition value that does not fit, and not the value", async () => {
    const step = recorded("delta-types").partitions;
    const add = latest(step, "add");
    const fault = await faultOf(commit(step, { add: { ...add, partitionValues: { n: "private" } } }));
    expect(fault).toMatch(/^file\/.*"n" that is no integer/);
    expect(fault).not.toContain("private");
  });

  test("reads a vector that lies in the log itself, and checks one in a file", async () => {
    const step = recorded("delta-log").vectors;
    const [add, [path]] = [latest(step, "add"), pathsIn(step, /deletion_vector/)];
    const { offset, sizeInBytes } = add.deletionVector;
    const stored = step.files.get(path).subarray(offset + 4, offset + 4 + sizeInBytes);
    expect(step.files.get(path).readUInt32BE(offset + 4 + sizeInBytes)).toBe(crc32(stored));

    const digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";
    const words = Buffer.concat([stored], 4 * Math.ceil(sizeInBytes / 4))
      .toString("hex")
      .match(/.{8}/g);
    const text = words
      .flatMap((word) => [4, 3, 2, 1, 0].map((power) => digits[Math.floor(parseInt(word, 16) / 85 ** power) % 85]))
      .join("");
    const inline = { ...add.deletionVector, storageType: "i", pathOrInlineDv: text, offset: undefined };
    const edited = commit(recorded("delta-log").vectors, { add: { ...add, deletionVector: inline } }, { remove: add });
    expect((await readRecorded(edited)).rows).toEqual(step.rows);

    stored[sizeInBytes - 2] ^= 1;
    expect(await faultOf(step)).toMatch(
      `${path}: Its deletion vector data is truncated or corrupt (it fails its checksum)`,
    );
  });

  test("removes by an absolute path a file that was added by a relative one", async () => {
    const step = recorded("delta-types").types;
    const path = `file://${RECORDED_IN}${step.source.delta.path}/${latest(step, "add").path}`;
    const { length } = (await readRecorded(step)).files;
    expect((await readRecorded(commit(step, { remove: { path } }))).files).toHaveLength(length - 1);
  });

  test("needs no commit up to its checkpoint, and every one after it", async () => {
    const step = recorded("delta-log")["commits after a checkpoint"];
    const commits = commitsOf(step);
    for (const path of commits.slice(0, 2)) step.files.delete(path);
    expect((await readRecorded(step)).rows).toEqual(step.rows);
    step.files.delete(commits[2]);
    expect(await faultOf(step)).toContain(`file/FileUnreadable: ${commits[2]} is missing`);
  });

  test("does not go back to an earlier version when the log has lost its end", async () => {
    const step = recorded("delta-log")["restored after a checkpoint in parts"];
    for (const path of pathsIn(step, /0{19}[3-9]\./)) step.files.delete(path);
    expect(await faultOf(step)).toMatch(/0003\.json is missing/);
  });

  test("does not take the commits of a table that was created again for those of its snapshot", async () => {
    const step = recorded("delta-types").types;
    const { reader } = await plan(step.source, { store: memoryStore(step.files) });
    const path = commitsOf(step).at(-1);
    const actions = [{ commitInfo: { timestamp: 1 } }, { add: { ...latest(step, "add"), path: "new.parquet" } }];
    step.files.set(path, Buffer.from(actions.map((action) => JSON.stringify(action)).join("\n")));
    await expect(Array.fromAsync(reader.files())).rejects.toThrow(`${path} was replaced`);
  });

  test("plans from the log alone, with no request for a data file", async () => {
    const step = recorded("delta-log")["a V2 checkpoint in parquet"];
    const store = memoryStore(step.files);
    await plan(step.source, { store });
    expect(store.opened.filter((path) => !path.includes("_delta_log"))).toEqual([]);
  });
});
