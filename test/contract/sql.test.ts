import { describe } from "vitest";
import { recordSource } from "../support/sql-source.ts";
import { inFullSuite } from "../support/suite.ts";
import { sourceContract } from "./contract.ts";

describe.for([["postgres", "elasticsearch"], ...inFullSuite(["mysql", "opensearch"])])("from %s", ([dialect, server]) =>
  sourceContract(recordSource(dialect), server),
);

describe.for(inFullSuite(["postgres", "elasticsearch"], ["mysql", "opensearch"]))(
  "from the log of %s",
  ([dialect, server]) => sourceContract(recordSource(dialect, "Log"), server),
);
