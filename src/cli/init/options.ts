export interface InitOptions {
  from: string;
  to: string;
  prefix: string;
  secrets?: string;
  fromCa?: string;
  toCa?: string;

  table?: string[];
  key?: string;
  depth?: number;
  capture?: "Log" | "Poll";

  format?: "json" | "csv" | "text";
  encoding?: string;
  delimiter?: string;
  header?: boolean;

  catalog?: string;

  registry?: string;
}

export const SOURCE_PASSWORD = "TRIBUTARY_FROM_PASSWORD";
export const TIMEOUT_MS = 60_000;
