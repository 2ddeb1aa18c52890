import { describe } from "vitest";
import { folderSource } from "../support/folder-source.ts";
import { IS_FULL_SUITE } from "../support/suite.ts";
import { sourceContract } from "./contract.ts";

describe.runIf(IS_FULL_SUITE)("a folder", () => sourceContract(folderSource, "elasticsearch"));
