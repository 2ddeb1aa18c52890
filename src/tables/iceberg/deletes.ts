// Reads an Iceberg table's delete files, and finds the rows that they take from a data file. Memory stays bounded,
// however large they are: what does not fit the caches is read again for each data file that it may apply to.
import { LRUCache } from "lru-cache";
import { at } from "../../core/collections.ts";
import { unreadableFile } from "../../core/fault.ts";
import { type Document, isDocument, type Value } from "../../core/json.ts";
import { RowSet } from "../../files/row-set.ts";
import { parseFramedVector } from "../shared/deletion-vector.ts";
import { inFile, naming } from "../shared/faults.ts";
import { fetchedAhead, readHeld, type TableFile } from "../shared/files.ts";
import { readRows } from "../shared/rows.ts";
import { allFields, type TableField } from "../shared/types.ts";
import {
  type Applying,
  boundOfValue,
  type DeleteFile,
  type EqualityGroup,
  FILE_PATH_ID,
  mayDelete,
  type Range,
  type Vector,
} from "./delete-index.ts";
import { column, type Manifests } from "./manifests.ts";
import { type IcebergState, pathOf } from "./metadata.ts";

const MIB = 2 ** 20;
/** For each of the two kinds of delete file. */
export const CACHE_BYTES = { positions: 16 * MIB, keys: 48 * MIB };
/** About what a key or a path takes in a Map, besides its text. */
const KEY_BYTES = 64;

const POSITION_FIELDS = [column(FILE_PATH_ID, "file_path", "text"), column(2_147_483_545, "pos", "integer")].map(
  (field) => ({ ...field, isNeeded: true }),
);

/** Reads some of a data file's columns. A row that cannot be decoded is undefined. */
export type ReadColumns = (fields: TableField[]) => AsyncIterable<(Document | undefined)[]>;

/** For each key, the sequence number of the newest delete of it. */
type Keys = Map<string, number>;

interface CachedKeys {
  keys: Keys;
  /** The delete files whose keys are all there. */
  files: Set<DeleteFile>;
  size: number;
}

const noKeys = (): CachedKeys => ({ keys: new Map(), files: new Set(), size: KEY_BYTES });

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

/** In a row that was read with `narrowed` fields. The columns of a null struct count as null. */
const valueAt = (row: Document, path: TableField[]): Value =>
  path.reduce<Value>((value, { id = -1 }) => (isDocument(value) ? (value[id] ?? null) : null), row);

const keyOf = (row: Document, paths: TableField[][]): string => JSON.stringify(paths.map((path) => valueAt(row, path)));

/** The lowest and the highest value of each integer or text column, in the rows of a data file. */
async function rangesIn(read: ReadColumns, paths: TableField[][]): Promise<Range[]> {
  const ranges = new Map<number, Range>();
  for await (const rows of read(narrowed(paths))) {
    for (const path of paths) {
      const { id = -1, type } = at(path, path.length - 1);
      for (const row of rows) {
        const bound = row && boundOfValue(valueAt(row, path), type);
        if (bound === undefined) continue;
        const range = ranges.get(id);
        if (!range) ranges.set(id, { id, lower: bound, upper: bound });
        else if (bound < range.lower) range.lower = bound;
        else if (bound > range.upper) range.upper = bound;
      }
    }
  }
  return [...ranges.values()];
}

export class DeleteReader {
  readonly #state: IcebergState;
  readonly #manifests: Manifests;
  /** By data file. */
  readonly #positions = new LRUCache<DeleteFile, Map<string, number[]>>({ maxSize: CACHE_BYTES.positions });
  readonly #keys = new LRUCache<EqualityGroup, CachedKeys>({ maxSize: CACHE_BYTES.keys });
  /** Of all the keys that have been read, whether or not they are still cached. */
  #keyBytesRead = 0;

  constructor(state: IcebergState, manifests: Manifests) {
    this.#state = state;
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
      // Once keys outgrow the cache, it pays to read the data file's own first, and pass over deletes outside their range.
      const ranges = this.#keyBytesRead > CACHE_BYTES.keys ? await rangesIn(data.read, paths) : [];
      const files = group.files.slice(0, count).filter((file) => mayDelete(file, ranges));
      if (files.length === 0) continue;
      for await (const keys of this.#keysOf(group, files, paths)) {
        let position = 0;
        for await (const rows of data.read(narrowed(paths))) {
          for (const row of rows) {
            if (row && (keys.get(keyOf(row, paths)) ?? -1) > data.sequence) deleted.add(position);
            position++;
          }
        }
      }
    }
    return deleted;
  }

  async #readVector({ uri, offset, length, rows }: Vector): Promise<RowSet> {
    const file = await this.#manifests.open(uri);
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
      this.#positions.get(deletes) ?? this.#manifests.open(deletes.uri);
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

  /** The keys that some of a group's files delete, and perhaps those of its others, in as many parts as memory calls for. */
  async *#keysOf(group: EqualityGroup, files: DeleteFile[], paths: TableField[][]): AsyncGenerator<Keys> {
    // Data files mostly need the same deletes as the one before, so those that were read already are kept.
    let cached = this.#keys.get(group) ?? noKeys();
    const unread = files.filter((file) => !cached.files.has(file));
    // It is about to grow, and the cache takes an entry's size only once.
    this.#keys.delete(group);

    const fields = narrowed(paths);
    for (const field of allFields(fields)) field.isNeeded = true;
    for await (const [deletes, file] of fetchedAhead(unread, ({ uri }) => this.#manifests.open(uri))) {
      let isWhole = true;
      for await (const rows of this.#rowsOf(deletes, file, fields)) {
        if (cached.size > CACHE_BYTES.keys) {
          this.#keys.clear();
          yield cached.keys;
          [cached, isWhole] = [noKeys(), false];
        }
        for (const row of rows) this.#addKey(cached, keyOf(row, paths), deletes.sequence);
      }
      if (isWhole) cached.files.add(deletes);
    }
    this.#keys.set(group, cached, { size: cached.size });
    yield cached.keys;
  }

  #addKey(cached: CachedKeys, key: string, sequence: number): void {
    const known = cached.keys.get(key);
    if (known === undefined || known < sequence) cached.keys.set(key, sequence);
    if (known !== undefined) return;
    cached.size += KEY_BYTES + key.length;
    this.#keyBytesRead += KEY_BYTES + key.length;
  }
}

function unknownColumn(id: number): never {
  throw unreadableFile(`An equality delete goes by the column ${id}, which none of the table's schemas has.`);
}
