import { bucketSource } from "../support/buckets.ts";
import { sourceContract } from "./contract.ts";

sourceContract(bucketSource("azureBlob"), "elasticsearch");
