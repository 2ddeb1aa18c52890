import { describe } from "vitest";
import { syncContract } from "../contract/contract.ts";
import { recordSource } from "../support/sql-source.ts";

describe("from PostgreSQL", () => syncContract(recordSource("postgres"), "elasticsearch"));
describe("from MySQL", () => syncContract(recordSource("mysql"), "opensearch"));
