// A Protobuf schema with the files that it imports. Each is `.proto` text, or a file descriptor in base64.
import protobuf from "protobufjs";
import descriptor, {
  type IDescriptorContext,
  type IDescriptorProto,
  type IFileDescriptorProto,
} from "protobufjs/ext/descriptor.js";
import { addKnownType, typesIn } from "./known-types.ts";

const BASE64 = /^[A-Za-z0-9+/]+=*$/;
const EDITIONS = new Map<unknown, string>([
  [1000, "2023"],
  [1001, "2024"],
]);

/** A file's messages in the order of their declaration, each with those declared within it. */
interface Declared {
  name: string;
  nested: Declared[];
}

const isMessage = (object: protobuf.ReflectionObject): object is protobuf.Type => object instanceof protobuf.Type;

function declaredAs({ fullName, nestedArray }: protobuf.Type): Declared {
  return { name: fullName, nested: nestedArray.filter(isMessage).map(declaredAs) };
}

function addText(root: protobuf.Root, text: string): Declared[] {
  const earlier = new Set(typesIn(root));
  const { package: name } = protobuf.parse(text, root, { keepCase: true });
  const messages = (name ? root.define(name) : root).nestedArray.filter(isMessage);
  return messages.filter((message) => !earlier.has(message)).map(declaredAs);
}

function addDescriptor(root: protobuf.Root, bytes: Buffer): Declared[] {
  const file = descriptor.FileDescriptorProto.decode(bytes) as IFileDescriptorProto;
  const { messageType = [], enumType = [], extension = [] } = file;
  const edition = EDITIONS.get(file.edition) ?? (file.syntax === "proto3" ? "proto3" : "proto2");
  const context = { edition, features: (file.options as IDescriptorContext | undefined)?.features, keepCase: true };
  const namespace = file.package ? root.define(file.package) : root;
  for (const each of messageType) namespace.add(protobuf.Type.fromDescriptor(each, context));
  for (const each of enumType) namespace.add(protobuf.Enum.fromDescriptor(each, context));
  for (const each of extension) namespace.add(protobuf.Field.fromDescriptor(each, context));

  // Unlike text, a descriptor declares a message for the entries of each map, which takes a place in the order.
  function declared(scope: string, { name = "", nestedType = [] }: IDescriptorProto): Declared {
    const fullName = `${scope}.${name}`;
    return { name: fullName, nested: nestedType.map((each) => declared(fullName, each)) };
  }
  return messageType.map((each) => declared(namespace.fullName, each));
}

/** The full names that a type's name may stand for within a scope, innermost first. */
function* candidatesFor(name: string, scope: protobuf.ReflectionObject | null): Generator<string> {
  if (name.startsWith(".")) yield name;
  else for (; scope; scope = scope.parent) yield `${scope.fullName}.${name}`;
}

/** Its constructor and methods throw the library's own errors. */
export class ProtobufSchema {
  readonly #root = new protobuf.Root();
  readonly #types: Map<string, protobuf.Type | protobuf.Enum>;
  readonly #declared: Declared[] = [];

  /** The schema's own file comes last. */
  constructor(files: string[]) {
    for (const file of files) {
      this.#declared = BASE64.test(file)
        ? addDescriptor(this.#root, Buffer.from(file, "base64"))
        : addText(this.#root, file);
    }
    this.#types = new Map(typesIn(this.#root).map((type) => [type.fullName, type]));
    // This also visits the known types that are added on the way.
    for (const type of this.#types.values()) {
      if (isMessage(type)) for (const field of type.fieldsArray) this.#qualify(field);
    }
  }

  /** The library's own search also looks inside neighbouring messages, and so can find another type of the same name. */
  #qualify(field: protobuf.Field): void {
    if (Object.hasOwn(protobuf.types.basic, field.type)) return;
    for (const name of candidatesFor(field.type, (field.declaringField ?? field).parent)) {
      if (!this.#types.has(name)) {
        for (const type of addKnownType(this.#root, name)) this.#types.set(type.fullName, type);
      }
      if (!this.#types.has(name)) continue;
      field.type = name;
      return;
    }
  }

  /** `name` begins with a dot. */
  message(name: string): protobuf.Type | undefined {
    const type = this.#types.get(name);
    return type && isMessage(type) ? type : undefined;
  }

  /** The message at a path of positions: [1, 0] is the first one declared within the file's second. */
  messageAt(indexes: number[]): protobuf.Type | undefined {
    let found: Declared | undefined = { name: "", nested: this.#declared };
    for (const index of indexes) found = found?.nested[index];
    return found && this.message(found.name);
  }
}
