provider_schemas:
  example.com/farms/farm:
    resource_schemas:
      farm_barn:
        block:
          attributes:
            name: {type: string, required: true}
            project: {type: string, optional: true, computed: true}
            region: {type: string, optional: true, deprecated: true, description: Where}
            labels: {type: [map, string], optional: true}
            code: {type: string, optional: true, sensitive: true}
            silos: {type: [set, string], optional: true}
            built: {type: [list, [object, {year: number, kept: bool}]], computed: true}
          block_types:
            roof: {nesting_mode: list, max_items: 1, block: {attributes: {tiler: {type: string, required: true}}}}
---
kind: ServiceMapping
metadata: {name: farm.example.com}
spec:
  name: Farm
  version: v1beta1
  resources:
    - name: farm_barn
      kind: FarmBarn
      locationality: regional
      idTemplate: "projects/{{project}}/regions/{{region}}/barns/{{name}}"
      metadataMapping: {name: name, labels: labels}
      resourceID: {targetField: name}
      containers: [{type: project, tfField: project}]
      hierarchicalReferences: [{type: project, key: projectRef}]
      ignoredFields: [built]
      resourceReferences:
        - {tfField: roof.tiler, key: tilerRef, gvk: {kind: FarmTiler, group: farm.example.com, version: v1beta1}}
        - {tfField: silos, types: [{key: siloRef, gvk: {kind: FarmSilo}}, {key: size, jsonSchemaType: string}]}
