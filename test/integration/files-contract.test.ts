import { syncContract } from "../contract/contract.ts";
import { fileSource } from "../support/file-source.ts";
import { SEARCH_SERVERS } from "../support/sync.ts";

for (const server of SEARCH_SERVERS) syncContract(fileSource, server);
