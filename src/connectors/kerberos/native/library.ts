// The functions and structs that we use of MIT's libkrb5 and libgssapi_krb5, as krb5.h, profile.h and gssapi.h give them.
import type { default as Koffi, LibraryHandle, TypeObject } from "koffi";
import { randomId } from "../../../core/digest.ts";

/** The other libraries are found through this one, which links to them. macOS's own is Heimdal, so it takes Homebrew's. */
const FILE = process.platform === "darwin" ? "/opt/homebrew/opt/krb5/lib/libgssapi_krb5.dylib" : "libgssapi_krb5.so.2";
const PROF_NO_RELATION = -1429577725;

/** In place of a krb5.conf, and the same for every Connection. Realms and KDCs are not in it, since we send the requests. */
const SETTINGS = {
  "libdefaults permitted_enctypes": "aes",
  "libdefaults default_tkt_enctypes": "aes",
  "libdefaults default_tgs_enctypes": "aes",
  // A wrong clock is reported, since GSSAPI would not make up for it when it stamps a request.
  "libdefaults kdc_timesync": "0",
  // No shared object is loaded on a KDC's say.
  "plugins clpreauth enable_only": "encrypted_timestamp",
};

export type Pointer = bigint;
/** Returns zero, or an error code. */
export type NativeFunction = (...args: unknown[]) => number;
export type Library = ReturnType<typeof declare>;

/** Koffi finds a pointer type by its target's name, and can give two anonymous types the same one. */
const typeName = (): string => `type_${randomId()}`;

/** A profile whose values come from a callback. It and they last as long as the process. */
function profileOf(koffi: typeof Koffi, file: LibraryHandle): Pointer {
  const lists = new Map(
    Object.entries(SETTINGS).map(([name, value]) => {
      const [text, list] = [koffi.alloc("char", value.length + 1) as Pointer, koffi.alloc("void *", 2) as Pointer];
      koffi.encode(text, "char", value, value.length + 1);
      koffi.encode(list, "void *", [text, null], 2);
      return [name, list];
    }),
  );
  function getValues(_: null, names: Pointer, result: Pointer): number {
    const path: string[] = [];
    for (let name; (name = koffi.decode(names, path.length * koffi.sizeof("str"), "str") as string | null) !== null;) {
      path.push(name);
    }
    const list = lists.get(path.join(" "));
    if (list) koffi.encode(result, "void *", list);
    return list ? 0 : PROF_NO_RELATION;
  }
  const callback = (run: unknown, result: string, count: number): Pointer =>
    koffi.register(
      run as () => unknown,
      koffi.pointer(koffi.proto(typeName(), result, Array<string>(count).fill("void *"))),
    );
  const vtable = koffi.struct(typeName(), {
    version: "int",
    get: "void *",
    free: "void *",
    optional: koffi.array("void *", 12),
  });
  const methods = { version: 1, get: callback(getValues, "long", 3), free: callback(() => undefined, "void", 2) };
  const profile = [0n];
  file.func("profile_init_vtable", "long", [koffi.pointer(vtable), "void *", koffi.out("void **")])(
    methods,
    null,
    profile,
  );
  return profile[0] ?? 0n;
}

function declare(koffi: typeof Koffi) {
  const { pointer, out } = koffi;
  // A member that a value leaves out is passed as zero.
  const struct = (members: Record<string, string | TypeObject>): TypeObject => koffi.struct(typeName(), members);
  // Node exports its own OpenSSL, which the library must not take for the system's.
  const file = koffi.load(FILE, { deep: true });
  const [HANDLE, NEW_HANDLE, NEW_NUMBER] = ["void *", out("void **"), out("uint32 *")];

  const data = struct({ magic: "int32", length: "uint", value: "void *" });
  const key = struct({ magic: "int32", type: "int32", length: "uint", value: "void *" });
  const entry = struct({ magic: "int32", principal: HANDLE, timestamp: "uint32", version: "uint", key });
  const times = struct({ auth: "uint32", start: "uint32", end: "uint32", renew: "uint32" });
  const creds = struct({
    ...{ magic: "int32", client: HANDLE, server: HANDLE, key, times, isSessionKey: "uint", flags: "int32" },
    ...{ addresses: HANDLE, ticket: data, secondTicket: data, authorization: HANDLE },
  });
  const step = [HANDLE, pointer(data), out(pointer(data)), out(pointer(data)), NEW_NUMBER];

  const buffer = pointer(struct({ length: "size_t", value: "void *" }));
  const oid = pointer(struct({ length: "uint32", value: "void *" }));
  const oids = pointer(struct({ count: "size_t", elements: oid }));
  const store = pointer(struct({ count: "uint32", elements: pointer(struct({ key: "str", value: "str" })) }));

  type Parameters = (string | ReturnType<typeof out> | TypeObject)[];
  /** Each of these takes a krb5_context first. */
  const krb5 = (name: string, ...rest: Parameters): NativeFunction =>
    file.func(`krb5_${name}`, "int32", [HANDLE, ...rest]);
  /** Each of these takes a place for the minor status first. */
  const gss = (name: string, ...rest: Parameters): NativeFunction =>
    file.func(`gss_${name}`, "uint32", [NEW_NUMBER, ...rest]);

  return {
    profile: profileOf(koffi, file),
    /** Copies memory that the library owns. */
    copy: ({ value, length }: { value?: unknown; length?: number }): Buffer =>
      length ? Buffer.from(koffi.decode(value, "uint8", length) as Uint8Array) : Buffer.alloc(0),
    initContext: file.func("int32 krb5_init_context_profile(void *, int32, _Out_ void **)") as NativeFunction,
    errorMessage: file.func("str error_message(long)") as (code: number) => string,
    krb5: {
      freeContext: krb5("free_context"),
      parseName: krb5("parse_name", "str", NEW_HANDLE),
      freePrincipal: krb5("free_principal", HANDLE),
      freeData: krb5("free_data_contents", pointer(data)),
      freeCreds: krb5("free_cred_contents", pointer(creds)),
      ktResolve: krb5("kt_resolve", "str", NEW_HANDLE),
      ktAddEntry: krb5("kt_add_entry", HANDLE, pointer(entry)),
      ktClose: krb5("kt_close", HANDLE),
      ccResolve: krb5("cc_resolve", "str", NEW_HANDLE),
      ccInitialize: krb5("cc_initialize", HANDLE, HANDLE),
      ccStoreCred: krb5("cc_store_cred", HANDLE, pointer(creds)),
      ccDestroy: krb5("cc_destroy", HANDLE),
      initCredsInit: krb5("init_creds_init", HANDLE, HANDLE, HANDLE, "int32", HANDLE, NEW_HANDLE),
      initCredsSetKeytab: krb5("init_creds_set_keytab", HANDLE, HANDLE),
      initCredsStep: krb5("init_creds_step", ...step),
      initCredsGet: krb5("init_creds_get_creds", HANDLE, out(pointer(creds))),
      initCredsFree: krb5("init_creds_free", HANDLE),
      tktCredsInit: krb5("tkt_creds_init", HANDLE, pointer(creds), "int32", NEW_HANDLE),
      tktCredsStep: krb5("tkt_creds_step", ...step),
      tktCredsGet: krb5("tkt_creds_get_creds", HANDLE, out(pointer(creds))),
      tktCredsFree: krb5("tkt_creds_free", HANDLE),
    },
    gss: {
      importName: gss("import_name", buffer, oid, NEW_HANDLE),
      releaseName: gss("release_name", "void **"),
      acquireCredFrom: gss("acquire_cred_from", HANDLE, "uint32", oids, "int", store, NEW_HANDLE, HANDLE, HANDLE),
      setNegMechs: gss("set_neg_mechs", HANDLE, oids),
      releaseCred: gss("release_cred", "void **"),
      initSecContext: gss(
        "init_sec_context",
        ...[HANDLE, koffi.inout("void **"), HANDLE, oid, "uint32", "uint32", HANDLE],
        ...[buffer, HANDLE, out(buffer), HANDLE, HANDLE],
      ),
      deleteSecContext: gss("delete_sec_context", "void **", HANDLE),
      wrap: gss("wrap", HANDLE, "int", "uint32", buffer, NEW_NUMBER, out(buffer)),
      unwrap: gss("unwrap", HANDLE, buffer, out(buffer), NEW_NUMBER, HANDLE),
      displayStatus: gss("display_status", "uint32", "int", HANDLE, "uint32 *", out(buffer)),
      releaseBuffer: gss("release_buffer", buffer),
    },
  };
}

/** Throws if this machine lacks the library, or Koffi has no build for it. */
export const loadLibrary = async (): Promise<Library> => declare((await import("koffi")).default);
