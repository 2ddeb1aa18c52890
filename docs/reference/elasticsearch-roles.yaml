# The least privileges, in the form of roles.yml; each value is also a body for PUT /_security/role/NAME.
# Replace "YOUR-INDICES" with the patterns that one team may use, such as shop-*, and YOUR-NAMESPACE with the
# team's namespace, in full and with no wildcard. See ../guides/security.md.

# Every sync, and an EsIndex that migrates.
tributary_state:
  indices:
    - names:
        - tributary-state-YOUR-NAMESPACE
        - tributary-dead-letters-YOUR-NAMESPACE
        - tributary-state-YOUR-NAMESPACE_embeddings # only for the embed step
      privileges: [create_index, view_index_metadata, read, write, maintenance]

# Only while state moves out of the indices that an earlier release shared among all namespaces.
tributary_upgrade:
  indices:
    - names: [tributary-state, tributary-dead-letters]
      privileges: [read, write, maintenance]

# A sync into an index. Without create_index, the target must exist.
tributary_write:
  indices:
    - names: ["YOUR-INDICES"]
      privileges:
        [create_index, auto_configure, "indices:admin/mapping/put", view_index_metadata, read, write, maintenance]

# An export.
tributary_export:
  indices:
    - names: ["YOUR-INDICES"]
      privileges: [view_index_metadata, read, maintenance]

# An EsIndex, together with tributary_write. Only a time series needs manage_index_templates.
tributary_manage:
  cluster: [monitor, manage_index_templates]
  indices:
    - names: ["YOUR-INDICES"]
      privileges: [manage]
