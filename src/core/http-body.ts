import type { IncomingMessage } from "node:http";
import { promisify } from "node:util";
import { gunzip } from "node:zlib";

/** Undefined if the data is larger than `maxBytes`. Throws if it is not gzip. */
export async function gunzipWithin(bytes: Buffer, maxBytes: number): Promise<Buffer | undefined> {
  try {
    return await promisify(gunzip)(bytes, { maxOutputLength: maxBytes });
  } catch (error) {
    if ((error as { code?: string }).code === "ERR_BUFFER_TOO_LARGE") return undefined;
    throw error;
  }
}

/**
 * The body as it arrived, or as much as had when `isEnough` said so of a part, with the rest left unread. It listens for
 * events, since an async iterator costs more than all else that reading a small body does.
 */
export function readParts(message: IncomingMessage, isEnough?: (part: Buffer) => boolean): Promise<Buffer[]> {
  return new Promise((resolve, reject) => {
    const parts: Buffer[] = [];
    const onClose = (): void => reject(message.errored ?? new Error("Premature close"));
    if (message.destroyed) return onClose();
    function onData(part: Buffer): void {
      parts.push(part);
      if (isEnough?.(part)) finish();
    }
    function finish(): void {
      message.off("data", onData).off("close", onClose).pause();
      resolve(parts.splice(0));
    }
    message.on("data", onData).on("end", finish).on("error", reject).on("close", onClose);
  });
}

/** The bytes as they were sent, or undefined as soon as they pass `maxBytes` or `hasRoomFor` refuses some. */
export async function readWithin(
  message: IncomingMessage,
  maxBytes: number,
  hasRoomFor?: (bytes: number) => boolean,
): Promise<Buffer | undefined> {
  if (Number(message.headers["content-length"]) > maxBytes) return undefined;
  const read = { bytes: 0, isCut: false };
  const parts = await readParts(
    message,
    ({ length }) => (read.isCut = (read.bytes += length) > maxBytes || hasRoomFor?.(length) === false),
  );
  return read.isCut ? undefined : Buffer.concat(parts);
}

export const isGzipped = ({ headers }: IncomingMessage): boolean =>
  /^(x-)?gzip$/i.test(headers["content-encoding"] ?? "");

/** The decompressed body, or undefined if it passes `maxBytes`. */
export async function readBody(message: IncomingMessage, maxBytes: number): Promise<Buffer | undefined> {
  const bytes = await readWithin(message, maxBytes);
  return bytes?.length && isGzipped(message) ? gunzipWithin(bytes, maxBytes) : bytes;
}
