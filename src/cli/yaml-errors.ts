import { type Document, isScalar, visit, type YAMLError, type YAMLMap } from "yaml";

/** A pretty error would quote its line, which may hold a password. The parser's own check of keys takes quadratic time. */
export const PARSE_OPTIONS = { prettyErrors: false, uniqueKeys: false };

/** The first error of a document that was parsed with those options, counting a key that is repeated. */
export function errorIn(document: Document.Parsed): Pick<YAMLError, "code" | "pos"> | undefined {
  let error: Pick<YAMLError, "code" | "pos"> | undefined = document.errors[0];
  visit(document, {
    Map(_, map) {
      const seen = new Set<unknown>();
      for (const { key } of (map as YAMLMap.Parsed).items) {
        if (!isScalar(key)) continue;
        if (seen.has(key.value)) error ??= { code: "DUPLICATE_KEY", pos: [key.range[0], key.range[1]] };
        seen.add(key.value);
      }
      return error && visit.BREAK;
    },
  });
  return error;
}
