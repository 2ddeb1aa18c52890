import { describe } from "vitest";
import { lookupKeyTests } from "../support/lookup-keys.ts";
import { inFullSuite } from "../support/suite.ts";

describe.each(["postgres", ...inFullSuite("mysql")])("%s", (dialect) => lookupKeyTests(dialect));
