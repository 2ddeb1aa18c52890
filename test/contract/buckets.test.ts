import { describe } from "vitest";
import { bucketSource } from "../support/buckets.ts";
import { inFullSuite } from "../support/suite.ts";
import { sourceContract } from "./contract.ts";

describe.for(["s3", ...inFullSuite("azureBlob")])("%s", (type) => sourceContract(bucketSource(type), "elasticsearch"));
