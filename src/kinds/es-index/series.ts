// An EsIndex that declares a template: for dated indices, or for a data stream.
import type { Degradation, Outcome, ResourceEvent } from "../../api/conditions.ts";
import { digest } from "../../core/digest.ts";
import { excerpt } from "../../core/fault.ts";
import { type SearchClient, unlessMissing } from "../../elasticsearch/client.ts";
import { withNumberTemplates } from "../../elasticsearch/dynamic-templates.ts";
import { isRefusal } from "../../elasticsearch/errors.ts";
import type { Mappings } from "../../elasticsearch/mapped-fields.ts";
import { withVectorSettings } from "../../elasticsearch/vector-settings.ts";
import { mappingDifferences, unindexedChanges } from "./differences.ts";
import { blameManifest, BreakingChange, checkIndex, notOwned } from "./faults.ts";
import { deleteIfExists, type IndexMeta } from "./generations.ts";
import { needsKnn } from "./knn.ts";
import { allowsSameNamespaces, declaredSettings, mappingsWithMeta, metaOf } from "./owned-index.ts";
import { aliasOf, datedPatterns, type EsIndex, type EsIndexStatus } from "./schema.ts";
import { measure, UNMEASURED } from "./status.ts";

/** Above the servers' own templates. A longer name is the more specific, and two of one priority may not overlap. */
const BASE_PRIORITY = 500;

/** `filter_path` leaves out whatever is empty. */
interface Templates {
  index_templates?: { name: string; index_template?: { _meta?: { tributary?: IndexMeta } } }[];
}

const patternsOf = (resource: EsIndex): string[] =>
  resource.spec.dated ? datedPatterns(aliasOf(resource)) : [aliasOf(resource)];

async function templateMeta(client: SearchClient, name: string, owner: string): Promise<IndexMeta | undefined> {
  // Lists them all, since asking for a missing template by name gives a 404 that cannot be told from a gateway's.
  const filter_path = "index_templates.name,index_templates.index_template._meta.tributary";
  const reply: Templates = await client.api.indices.getIndexTemplate({ filter_path });
  const template = reply.index_templates?.find((each) => each.name === name);
  const meta = template?.index_template?._meta?.tributary;
  if (template && meta?.owner !== owner) throw notOwned(`The template "${name}"`, meta?.owner);
  return meta;
}

/** An index that the template has created. */
interface Member {
  name: string;
  owner?: string;
  createdAt: number;
  /** Only the `part` that `membersOf` was asked for. */
  mappings: Mappings;
}

async function membersOf(client: SearchClient, names: string[], part = "._meta.tributary.owner"): Promise<Member[]> {
  const filter_path = `*.mappings${part},*.settings.index.creation_date`;
  const found = await unlessMissing(client.api.indices.get({ index: names, filter_path }));
  return Object.entries(found ?? {}).map(([name, { mappings = {}, settings }]) => ({
    name,
    owner: (mappings._meta?.tributary as IndexMeta | undefined)?.owner,
    createdAt: Number(settings?.index?.creation_date),
    mappings: mappings as Mappings,
  }));
}

/** The indices get no lineage, so that syncs notice when one is deleted and created again. */
const memberMappings = (resource: EsIndex, { format, owner, allowedNamespaces }: IndexMeta): Mappings =>
  mappingsWithMeta(resource, { format, owner, allowedNamespaces });

async function putTemplate(client: SearchClient, resource: EsIndex, meta: IndexMeta): Promise<void> {
  const [name, { dated }] = [aliasOf(resource), resource.spec];
  const bodyWith = (settings?: object): object => ({
    index_patterns: patternsOf(resource),
    priority: BASE_PRIORITY + name.length,
    data_stream: dated ? undefined : {},
    template: {
      settings,
      mappings: memberMappings(resource, meta),
      aliases: dated && { [name]: {} },
    },
    _meta: { tributary: meta },
  });
  await withVectorSettings(resource.holdsVectors, declaredSettings(resource), (settings) =>
    client.api.indices.putIndexTemplate({ name, body: bodyWith(settings) }),
  ).catch(blameManifest("spec"));
}

/** What an existing index cannot take still applies to the next one. */
async function updateMembers(client: SearchClient, resource: EsIndex, meta: IndexMeta): Promise<string> {
  const [index, body] = [aliasOf(resource), memberMappings(resource, meta)];
  try {
    await unlessMissing(client.api.indices.putMapping({ index, body }));
    return "Existing indices have the new mappings too.";
  } catch (error) {
    if (!isRefusal(error, 400)) throw error;
    await unlessMissing(client.api.indices.putMapping({ index, _meta: body._meta as object }));
    return `Existing indices keep their mappings (${error.detail}).`;
  }
}

/** The existing indices in which a search will not find what the manifest's mappings promise, if there are any. */
async function findOutdated(client: SearchClient, resource: EsIndex): Promise<IndexMeta["outdated"]> {
  const [declared, members] = [resource.spec.mappings ?? {}, await membersOf(client, [aliasOf(resource)], "")];
  for (const { createdAt, mappings } of members.sort((first, second) => second.createdAt - first.createdAt)) {
    const difference = mappingDifferences(declared, mappings, true).find((each) => each.isBreaking);
    if (!difference) continue;
    const isLasting = !unindexedChanges(declared, mappings).next().done;
    return { createdBy: createdAt, cause: excerpt(difference.text), isLasting };
  }
  return undefined;
}

function degradationOf(members: Member[], { outdated }: IndexMeta): Degradation | false {
  const count = members.filter(({ createdAt }) => outdated && createdAt <= outdated.createdBy).length;
  if (!outdated || count === 0) return false;
  const problem = `Documents from before the mappings were edited, in ${count} of the indices, are not indexed as declared.`;
  const remedy = "This ends once those indices are deleted. To have it sooner, load a new spec.name.";
  return { reason: "MappingsOutdated", message: `${problem} ${outdated.cause} ${remedy}` };
}

/** Creates or updates the template, and the data stream if one is declared. */
export async function ensureSeries(
  client: SearchClient,
  resource: EsIndex,
  owner: string,
): Promise<Outcome<EsIndexStatus>> {
  checkIndex(resource);
  const name = aliasOf(resource);
  const [before, members] = [await templateMeta(client, name, owner), await membersOf(client, [name])];
  const foreign = members.find((member) => member.owner !== owner);
  if (foreign) throw notOwned(client.subjectOf(foreign.name), foreign.owner);
  const other = members.find((member) =>
    resource.spec.dated ? /-\d{6}$/.test(member.name) : !member.name.startsWith(".ds-"),
  );
  if (other) throw new BreakingChange(`"${name}" already stands for "${other.name}", which is of another kind.`);

  const events: ResourceEvent[] = [];
  const declared = metaOf(resource, owner, "");
  // The digest covers what we add to the mappings, so that a template which lacks it is updated.
  const additions = [withNumberTemplates(), ...(resource.holdsVectors ? ["vectors"] : [])];
  const meta = { ...declared, applied: digest([declared.applied, ...additions]), outdated: before?.outdated };
  if (before?.applied !== meta.applied || !allowsSameNamespaces(before, meta)) {
    const found = before && (await findOutdated(client, resource));
    const lasting = before?.outdated?.isLasting ? before.outdated : undefined;
    meta.outdated = lasting;
    if (before && found) {
      const createdBy = Math.max(found.createdBy, lasting?.createdBy ?? 0);
      meta.outdated = { ...found, ...lasting, createdBy };
      // Stored first, since an index that has taken the new mappings no longer shows what its documents lack.
      await putTemplate(client, resource, { ...before, outdated: meta.outdated });
    }
    const aboutMembers = before ? ` ${await updateMembers(client, resource, meta)}` : "";
    await putTemplate(client, resource, meta);
    const reason = before ? "Updated" : "Created";
    events.push({ type: "Normal", reason, message: `${reason} the template "${name}".${aboutMembers}` });
  }
  if (resource.spec.dataStream && members.length === 0) await client.api.indices.createDataStream({ name });
  if (resource.spec.dataStream && (await needsKnn(client, resource))) {
    await client.api.indices.rollover({ alias: name });
  }
  const [status, degraded] = [{ ...UNMEASURED, ...(await measure(client, name, true)) }, degradationOf(members, meta)];
  const message = `The template "${name}" is as declared.`;
  return { state: "ready", reason: "InSync", message, status, events, degraded };
}

export async function deleteSeries(client: SearchClient, resource: EsIndex, owner: string): Promise<void> {
  const name = aliasOf(resource);
  const meta = await templateMeta(client, name, owner);
  const members = await membersOf(client, patternsOf(resource));
  const own = members.filter((member) => member.owner === owner).map((member) => member.name);
  if (resource.spec.dated) for (const member of own) await deleteIfExists(client, member);
  else if (own.length > 0 && own.length === members.length) await client.api.indices.deleteDataStream({ name });
  if (meta) await client.api.indices.deleteIndexTemplate({ name });
}
