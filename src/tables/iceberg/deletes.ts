// Reads an Iceberg table's delete files, and finds the rows that they take from a data file. Memory stays bounded,
// however large they are: what does not fit the cache is streamed again for each data file.
import { LRUCache } from "lru-cache";
import { at } from "../../core/collections.ts";
import { unreadableFile } from "../../core/fault.ts";
import { type Document, getOwn, isDocument, type Value } from "../../core/json.ts";
import { RowSet } from "../../files/row-set.ts";
import { parseFramedVector } from "../shared/deletion-vector.ts";
import { inFile, naming } from "../shared/faults.ts";
import { fetchedAhead, readHeld, type TableFile, type TableFiles } from "../shared/files.ts";
import { readRows } from "../shared/rows.ts";
import { allFields, type TableField } from "../shared/types.ts";
import { type Applying, type DeleteFile, type EqualityGroup, FILE_PATH_ID, type Vector } from "./delete-index.ts";
import { column, type Manifests } from "./manifests.ts";
import { type IcebergState, pathOf } from "./metadata.ts";

const MIB = 2 ** 20;
/** For each of the two kinds of delete file. */
const CACHE_BYTES = { positions: 16 * MIB, keys: 48 * MIB };
/** About what a key or a path takes in a Map, besides its text. */
const KEY_BYTES = 64;

const POSITION_FIELDS = [column(FILE_PATH_ID, "file_path", "text"), column(2_147_483_545, "pos", "integer")].map(
  (field) => ({ ...field, isNeeded: true }),
);

/** Reads some of a data file's columns. A row that cannot be decoded is undefined. */
export type ReadColumns = (fields: TableField[]) => AsyncIterable<(Document | undefined)[]>;

/** For each key, the sequence number of the newest delete of it. */
type Keys = Map<string, number>;

/** A schema of only the columns that some paths lead to. Its fields go by their ids, since a dropped one's name may be reused. */
function narrowed(paths: TableField[][]): TableField[] {
  return [...Map.groupBy(paths, (path) => at(path, 0).id).values()].map((group) => {
    const [field, inner] = [at(at(group, 0), 0), group.map((path) => path.slice(1)).filter((path) => path.length > 0)];
    return {
      ...field,
      name: String(field.id),
      type: inner.length > 0 ? { kind: "struct", fields: narrowed(inner) } : field.type,
    };
  });
}

/** The columns of a null struct count as null. */
function keyOf(row: Document, paths: string[][]): string {
  const step = (value: Value, name: string): Value => (isDocument(value) ? (getOwn(value, name) ?? null) : null);
  return JSON.stringify(paths.map((path) => path.reduce(step, row)));
}

export class DeleteReader {
  readonly #state: IcebergState;
  readonly #files: TableFiles;
  readonly #manifests: Manifests;
  /** By data file. */
  readonly #positions = new LRUCache<DeleteFile, Map<string, number[]>>({ maxSize: CACHE_BYTES.positions });
  /** The keys of a group's first `count` files. */
  readonly #keys = new LRUCache<EqualityGroup, { count: number; keys: Keys; size: number }>({
    maxSize: CACHE_BYTES.keys,
  });

  constructor(state: IcebergState, files: TableFiles, manifests: Manifests) {
    this.#state = state;
    this.#files = files;
    this.#manifests = manifests;
  }

  async deletedRows(
    { vector, positions, equalities }: Applying,
    data: { uri: string; sequence: number; read: ReadColumns },
  ): Promise<RowSet> {
    const deleted = vector ? await this.#readVector(vector) : new RowSet();
    await this.#addPositions(positions, data.uri, deleted);
    for (const { group, count } of equalities) {
      const paths = group.ids.map((id) => pathOf(this.#state, id) ?? unknownColumn(id));
      const [fields, names] = [narrowed(paths), paths.map((path) => path.map(({ id }) => String(id)))];
      for await (const keys of this.#keysOf(group, count, paths, names)) {
        let position = 0;
        for await (const rows of data.read(fields)) {
          for (const row of rows) {
            if (row && (keys.get(keyOf(row, names)) ?? -1) > data.sequence) deleted.add(position);
            position++;
          }
        }
      }
    }
    return deleted;
  }

  async #open(uri: string): Promise<TableFile> {
    const path = await this.#manifests.locate(uri);
    return naming(path, () => this.#files.open(path));
  }

  async #readVector({ uri, offset, length, rows }: Vector): Promise<RowSet> {
    const file = await this.#open(uri);
    return naming(file.path, async () => parseFramedVector(await readHeld(file, offset, length), rows));
  }

  async *#rowsOf(deletes: DeleteFile, file: TableFile, fields: TableField[]): AsyncGenerator<Document[]> {
    try {
      let count = 0;
      for await (const rows of readRows(file, { format: deletes.format, fields, isProleptic: true })) {
        count += rows.length;
        yield rows;
      }
      if (count < deletes.rows) {
        throw unreadableFile(`It has ${count} rows, but the table lists it with ${deletes.rows}.`);
      }
    } catch (error) {
      throw inFile(file.path, error);
    }
  }

  async #addPositions(all: DeleteFile[], uri: string, deleted: RowSet): Promise<void> {
    const fetch = async (deletes: DeleteFile): Promise<Map<string, number[]> | TableFile> =>
      this.#positions.get(deletes) ?? this.#open(deletes.uri);
    for await (const [deletes, found] of fetchedAhead(all, fetch)) {
      if (found instanceof Map) {
        for (const position of found.get(uri) ?? []) deleted.add(position);
        continue;
      }
      const byFile = new Map<string, number[]>();
      let size = KEY_BYTES;
      for await (const rows of this.#rowsOf(deletes, found, POSITION_FIELDS)) {
        for (const { file_path: path, pos } of rows) {
          if (typeof path !== "string" || typeof pos !== "number") {
            throw inFile(found.path, unreadableFile("A row is no position."));
          }
          if (path === uri) deleted.add(pos);
          if ((size += 8) > CACHE_BYTES.positions || byFile.get(path)?.push(pos)) continue;
          byFile.set(path, [pos]);
          size += KEY_BYTES + path.length;
        }
      }
      if (size <= CACHE_BYTES.positions) this.#positions.set(deletes, byFile, { size });
    }
  }

  /** The keys that a group's first `count` files delete, and perhaps older ones, in as many parts as memory calls for. */
  async *#keysOf(group: EqualityGroup, count: number, paths: TableField[][], names: string[][]): AsyncGenerator<Keys> {
    const cached = this.#keys.get(group);
    if (cached && cached.count >= count) {
      yield cached.keys;
      return;
    }
    this.#keys.delete(group);

    const fields = narrowed(paths);
    for (const field of allFields(fields)) field.isNeeded = true;
    // Each older data file needs the deletes of one more commit, so those that were read already are kept.
    const keys: Keys = cached?.keys ?? new Map<string, number>();
    let [size, isWhole] = [cached?.size ?? KEY_BYTES, true];
    const unread = group.files.slice(cached?.count, count);
    for await (const [deletes, file] of fetchedAhead(unread, ({ uri }) => this.#open(uri))) {
      for await (const rows of this.#rowsOf(deletes, file, fields)) {
        if (size > CACHE_BYTES.keys) {
          this.#keys.clear();
          yield keys;
          keys.clear();
          [size, isWhole] = [KEY_BYTES, false];
        }
        for (const key of rows.map((row) => keyOf(row, names))) {
          if (keys.has(key)) continue;
          keys.set(key, deletes.sequence);
          size += KEY_BYTES + key.length;
        }
      }
    }
    if (isWhole) this.#keys.set(group, { count, keys, size }, { size });
    yield keys;
  }
}

function unknownColumn(id: number): never {
  throw unreadableFile(`An equality delete goes by the column ${id}, which none of the table's schemas has.`);
}
