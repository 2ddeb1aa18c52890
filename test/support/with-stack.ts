import { openStack } from "../stack/stack.ts";

export default async function withStack() {
  return (await openStack())[Symbol.asyncDispose];
}
