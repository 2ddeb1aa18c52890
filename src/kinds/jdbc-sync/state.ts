// What a JdbcSync stores besides its key index: one checkpoint.
import type { Load } from "../../api/sync.ts";
import type { LogPosition } from "../../connectors/jdbc/log/change-log.ts";
import type { PollPosition, PollRange } from "../../connectors/jdbc/polling/capture.ts";
import type { TableStatus } from "../../connectors/jdbc/schema.ts";
import type { SearchClient } from "../../elasticsearch/client.ts";
import type { Checkpoint } from "../../state/claim.ts";
import { StateTable } from "../../state/store.ts";
import type { SqlPlan } from "./plan.ts";
import type { SweepReport } from "./schema.ts";

export const SQL_UNIT = "sql";
/** An idle worker saves this often, which shows that it lives, and tells it if it or its target has been replaced. */
export const HEARTBEAT_MS = 5000;

/** Only the change capture looks inside these. */
export type CapturePosition = PollPosition;
export type CaptureRange = PollRange;

interface LoadProgress {
  after?: string[];
  rows: number;
  estimatedRows: number;
  /** Whether the key index began empty, so that nothing need be looked up. */
  intoEmptyBook: boolean;
  done: boolean;
}

export type SweepPhase =
  | { name: "rows"; after?: string[]; differingIn?: string[] }
  | { name: "count"; rank: number; written: number; gone: number }
  | { name: "delete"; rank: number; allowed: number };

/** Under `capture: Log`. */
export interface LogState {
  /** Every change before it is in the index, or is left to a sweep that is due. Absent after it was lost. */
  position?: LogPosition;
  /** Of the rules by which changes were followed up to there. */
  fingerprint?: string;
  /** Whether every change to the query's result leaves a trace in the log. */
  isComplete: boolean;
  /** Why a sweep must begin. One that is already under way may have passed the rows in question. */
  sweepDue?: string;
  /** The reason that the sweep under way began for, unless it is the periodic one. */
  sweeping?: string;
  /** A digest of the target's indices that had been deleted when a sweep was last asked for because of them. */
  deletedIndices?: string;
  /** The last time that the log could not be read on from the position. */
  lastGap?: { time: number; why: string };
}

export interface SqlPosition {
  load: Load;
  /** The plan's spec hash and destination when the load began. */
  recipe: string;
  destination: string;
  /** Under `mode: Replace`, a digest of the mappings and settings that the load's index was made with. */
  declaration?: string;
  /** A digest of the whole plan that the worker last started with. */
  revision: string;
  /** The id of the key index. Each target gets a new one. */
  book: string;
  /** During a load under `mode: Replace`, that of the index which still serves, in case the edit is taken back. */
  servingBook?: string;
  loading: LoadProgress;
  cursors: CapturePosition;
  log?: LogState;
  /** How each table under the query is followed. */
  tables?: TableStatus[];
  /** What a reset to a time or a cursor value has yet to read again. */
  rereading?: CaptureRange[];
  /** Everything committed before this moment, and visible to polls, has been delivered. */
  polledAt: number;

  /** A digest of the target's mappings, and when they were first seen so. Rows rejected before that are tried again. */
  mappings?: { digest: string; since: number };
  sweep?: { phase: SweepPhase; report: SweepReport };
  /** When the index was last known to be whole; 0 asks for a sweep at once. */
  sweptAt: number;
  lastSweep?: SweepReport;
  /** Set from a return to polling until a sweep has found what changed between the log's position and the cursors. */
  owesSweep?: boolean;
  /** When the last first load, or sweep that held nothing back, began, or a later time that the log proves. */
  inSyncAt?: number;
  /** How many documents stay although the latest form of their rows was rejected. */
  stale?: number;
  /** Whether a poll found the query empty, and left its deletions to a sweep that has not yet counted them. */
  foundEmpty?: boolean;
  /** The deletions that the last sweep held back. */
  heldBack?: { gone: number; written: number };
  /** Changes when an approval is used, so that it cannot be used again. */
  approvalCode: string;
}

export const approvalToken = (gone: number, { approvalCode }: SqlPosition): string => `${gone}-${approvalCode}`;

export type SqlCheckpoint = Checkpoint<SqlPosition>;

export function sqlCheckpoints(client: SearchClient, identity: string): StateTable<SqlCheckpoint> {
  return new StateTable(client, identity, "checkpoint");
}

export async function readCheckpoint(plan: SqlPlan, search: SearchClient): Promise<SqlCheckpoint | undefined> {
  return (await sqlCheckpoints(search, plan.identity).get(SQL_UNIT))?.value;
}
