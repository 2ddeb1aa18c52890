// Which of an Iceberg snapshot's delete files apply to a data file.
import { unreadableFile } from "../../core/fault.ts";
import type { Value } from "../../core/json.ts";
import { requireMemory } from "../../core/memory-limit.ts";
import { hashOfBoth, quickHash } from "../../core/quick-hash.ts";
import type { ContainerFormat } from "../../formats/record-file.ts";
import { asText } from "../../transforms/convert.ts";
import { unsupported } from "../shared/faults.ts";
import { allFields, type TableType } from "../shared/types.ts";
import {
  type ContentFile,
  type Entry,
  EQUALITY_DELETES,
  formatOf,
  type Manifests,
  POSITION_DELETES,
} from "./manifests.ts";
import type { IcebergState } from "./metadata.ts";

export const FILE_PATH_ID = 2_147_483_546;
/** About what a delete file's entry takes in memory. */
const ENTRY_BYTES = 700;
/** The scope of equality deletes that were written with no partition. */
const GLOBAL = "";

/** Integers as they are, and text with a character for each of its bytes, which is the order that bounds have. */
type Bound = bigint | string;
export interface Range {
  id: number;
  lower: Bound;
  upper: Bound;
}

interface Delete {
  uri: string;
  sequence: number;
  rows: number;
  /** Tells it from every other delete. */
  hash: number;
}

export interface Vector extends Delete {
  offset: number;
  length: number;
}

export interface DeleteFile extends Delete {
  format: ContainerFormat;
  /** All that it deletes lies within these. */
  ranges: Range[];
}

/** The equality deletes of one partition that go by the same columns, newest first. */
export interface EqualityGroup {
  ids: number[];
  files: DeleteFile[];
}

export interface Applying {
  vector?: Vector;
  positions: DeleteFile[];
  /** Of each group, the first `count` files apply. */
  equalities: { group: EqualityGroup; count: number }[];
}

export interface Target extends Pick<Entry, "sequence" | "partition"> {
  uri: string;
}

const overlap = (first: Range, second: Range): boolean => first.lower <= second.upper && second.lower <= first.upper;

const asBytes = (text: string): string => Buffer.from(text).toString("latin1");

/** False if the bounds of some column show that the file deletes no row within `own`. */
export const mayDelete = ({ ranges }: DeleteFile, own: Range[]): boolean =>
  ranges.every((range) => own.every((each) => each.id !== range.id || overlap(each, range)));

/** Undefined for a null, and for a type whose bounds are not compared. */
export function boundOfValue(value: Value, { kind }: TableType): Bound | undefined {
  if (kind === "text") return typeof value === "string" ? asBytes(value) : undefined;
  const text = kind === "integer" ? asText(value) : "";
  return /^-?\d+$/.test(text) ? BigInt(text) : undefined;
}

function boundOf(base64: string | null | undefined, isText: boolean): Bound | undefined {
  if (typeof base64 !== "string") return undefined;
  const bytes = Buffer.from(base64, "base64");
  if (isText) return bytes.toString("latin1");
  // An int keeps its four bytes after it is promoted.
  return bytes.length === 8 ? bytes.readBigInt64LE() : bytes.length === 4 ? BigInt(bytes.readInt32LE()) : undefined;
}

function append<T>(lists: Map<string, T[]>, key: string, item: T): void {
  if (!lists.get(key)?.push(item)) lists.set(key, [item]);
}

export class DeleteIndex {
  /** By data file. */
  readonly #vectors = new Map<string, Vector>();
  readonly #positionsByFile = new Map<string, DeleteFile[]>();
  /** By partition. */
  readonly #positions = new Map<string, DeleteFile[]>();
  readonly #equalities = new Map<string, EqualityGroup[]>();
  /** By field id, for the columns whose bounds are compared. */
  readonly #isText = new Map([[FILE_PATH_ID, true]]);
  #lastUri = "";

  static async load(state: IcebergState, manifests: Manifests): Promise<DeleteIndex> {
    const index = new DeleteIndex();
    for (const { id = -1, type } of allFields([...state.fields, ...state.dropped.flat()])) {
      if (type.kind === "integer" || type.kind === "text") index.#isText.set(id, type.kind === "text");
    }
    let count = 0;
    for await (const entries of manifests.entries("deletes")) {
      requireMemory("The Iceberg table's list of delete files", ENTRY_BYTES * (count += entries.length));
      for (const entry of entries) index.#add(entry);
    }
    for (const { files } of [...index.#equalities.values()].flat()) {
      files.sort((first, second) => second.sequence - first.sequence);
    }
    return index;
  }

  /** Whether data files' bounds can narrow the deletes that apply to them. */
  get usesBounds(): boolean {
    return this.#equalities.size > 0;
  }

  applying({ uri, sequence, partition }: Target): Applying {
    const equalities = [...(this.#equalities.get(GLOBAL) ?? []), ...(this.#equalities.get(partition) ?? [])]
      .map((group) => ({ group, count: group.files.findLastIndex((file) => file.sequence > sequence) + 1 }))
      .filter(({ count }) => count > 0);
    // A vector holds all that position deletes had taken from its file.
    const vector = this.#vectors.get(uri);
    if (vector && vector.sequence >= sequence) return { vector, positions: [], equalities };
    const candidates = [...(this.#positionsByFile.get(uri) ?? []), ...(this.#positions.get(partition) ?? [])];
    const bound = candidates.length > 0 ? asBytes(uri) : "";
    const own = [{ id: FILE_PATH_ID, lower: bound, upper: bound }];
    const positions = candidates.filter((file) => file.sequence >= sequence && mayDelete(file, own));
    return { positions, equalities };
  }

  /**
   * Undefined if no delete applies. It leaves out equality deletes whose keys lie outside the file's bounds, so that a
   * commit to a table with no partitions does not make every file's keys be read again.
   */
  digestOf({ file, sequence, partition }: Entry): string | undefined {
    const { vector, positions, equalities } = this.applying({ uri: file.file_path, sequence, partition });
    const deletes: Delete[] = vector ? [vector] : positions;
    for (const { group, count } of equalities) {
      const own = this.#rangesOf(file, group.ids);
      for (const each of group.files.slice(0, count)) if (mayDelete(each, own)) deletes.push(each);
    }
    if (deletes.length === 0) return undefined;
    return deletes.reduce((total, { hash }) => hashOfBoth(total, hash), 0).toString(36);
  }

  #rangesOf({ lower_bounds: lowest, upper_bounds: highest }: ContentFile, ids: number[]): Range[] {
    return ids.flatMap((id) => {
      const isText = this.#isText.get(id);
      const [lower, upper] =
        isText === undefined ? [] : [boundOf(lowest?.[id], isText), boundOf(highest?.[id], isText)];
      return lower === undefined || upper === undefined ? [] : { id, lower, upper };
    });
  }

  #add({ file, sequence, partition, isPartitioned }: Entry): void {
    const { content, record_count: rows, referenced_data_file: referenced, content_offset: offset } = file;
    // Neighbouring vectors are mostly in one Puffin file, whose name is then held once.
    const uri = (this.#lastUri = file.file_path === this.#lastUri ? this.#lastUri : file.file_path);
    const hash = quickHash(0, [uri, `${offset ?? ""}/${sequence}`]);
    if (content === EQUALITY_DELETES) {
      return this.#addEquality(file, isPartitioned ? partition : GLOBAL, { uri, sequence, rows, hash });
    }
    if (content !== POSITION_DELETES) {
      throw unsupported(`The Iceberg table has delete files of the unknown kind ${content ?? 0}.`);
    }
    if (file.file_format.toLowerCase() === "puffin") {
      const length = file.content_size_in_bytes;
      if (!referenced || typeof offset !== "number" || typeof length !== "number" || this.#vectors.has(referenced)) {
        throw unreadableFile(
          `${uri}: A manifest does not say where its deletion vector is, or lists two for one file.`,
        );
      }
      this.#vectors.set(referenced, { uri, sequence, rows, hash, offset, length });
      return;
    }
    const [range] = this.#rangesOf(file, [FILE_PATH_ID]);
    const only =
      referenced ?? (range && range.lower === range.upper ? Buffer.from(String(range.lower), "latin1").toString() : "");
    const deletes = { uri, sequence, rows, hash, format: formatOf(file), ranges: range && !only ? [range] : [] };
    append(only ? this.#positionsByFile : this.#positions, only || partition, deletes);
  }

  #addEquality(file: ContentFile, scope: string, own: Delete): void {
    const ids = [...new Set(file.equality_ids)].sort((first, second) => first - second);
    if (ids.length === 0) throw unreadableFile(`${own.uri}: A manifest does not say by which columns it deletes.`);
    // Bounds say nothing of nulls, which match each other here.
    const ranges = this.#rangesOf(
      file,
      ids.filter((id) => file.null_value_counts?.[id] === 0),
    );
    const deletes = { ...own, format: formatOf(file), ranges };
    const group = this.#equalities.get(scope)?.find((each) => each.ids.join() === ids.join());
    if (group) group.files.push(deletes);
    else append(this.#equalities, scope, { ids, files: [deletes] });
  }
}
