import { readFile } from "node:fs/promises";
import { hostname } from "node:os";
import { join } from "node:path";
import { type ReadSecret, secretText } from "../api/connection.ts";
import { serveJson } from "../core/http.ts";
import { log } from "../core/log.ts";
import type { Report } from "../kinds/host.ts";
import {
  type Assignment,
  ASSIGNMENT_FILE,
  runAssignment,
  secretFile,
  STATUS_PORT,
  tokenFile,
  type WorkerStatus,
} from "./pod-contract.ts";

export interface WorkerOptions {
  /** Where the assignment and the Secrets are mounted. */
  folder: string;
  address: string;
  pod: number;
}

export async function runWorker(options: WorkerOptions, signal: AbortSignal): Promise<void> {
  const { folder, address, pod } = options;
  const assignment = JSON.parse(await readFile(join(folder, ASSIGNMENT_FILE), "utf8")) as Assignment;
  const readSecret: ReadSecret = async (reference) => secretText(await readFile(join(folder, secretFile(reference))));
  readSecret.identityToken = (provider) => readFile(join(folder, tokenFile(provider)), "utf8");
  const status: WorkerStatus = {};
  let ready: object | undefined;
  const report: Report = (fault) => {
    if (!fault) ready = {};
    if (fault && fault.message !== status.fault?.message) log.warn(fault, "Waiting");
    if (!fault && status.fault) log.info("Resumed");
    status.fault = fault;
  };

  using server = new DisposableStack();
  server.use(await serveJson(address, STATUS_PORT, { "/status": () => status, "/ready": () => ready }));
  log.info({ sync: assignment.plan.identity, pod }, "Started");
  const instanceId = process.env.HOSTNAME ?? hostname();
  await runAssignment(
    assignment,
    { pod, address, instanceId, once: false, isBehindService: true },
    { readSecret, report, reportInputs: (inputs) => (status.stepInputs = inputs), signal },
  );
  log.info("Finished");
}
