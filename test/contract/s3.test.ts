import { bucketSource } from "../support/buckets.ts";
import { sourceContract } from "./contract.ts";

sourceContract(bucketSource("s3"), "elasticsearch");
