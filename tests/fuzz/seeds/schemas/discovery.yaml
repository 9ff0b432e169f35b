name: aviary
rootUrl: https://aviary.googleapis.com/
schemas:
  Nest:
    type: object
    properties:
      name: {type: string, readOnly: true}
      eggs: {type: string, format: int64, description: Required. Immutable.}
      labels: {type: object, additionalProperties: {type: string}}
      state: {type: string, enum: [READY, FAILED], description: Output only.}
      twigs: {type: array, items: {$ref: Nest}}
  Nests: {type: object, properties: {nests: {type: array, items: {$ref: Nest}}}}
  Operation: {type: object, properties: {name: {type: string}, done: {type: boolean}}}
resources:
  nests:
    methods:
      get: {httpMethod: GET, path: &one "v1/projects/{p}/locations/{l}/nests/{n}", response: {$ref: Nest}}
      list: {httpMethod: GET, path: &all "v1/projects/{p}/locations/{l}/nests", response: {$ref: Nests}}
      create: {httpMethod: POST, path: *all, request: {$ref: Nest}, response: {$ref: Operation},
               parameters: {nestId: {type: string, location: query}}}
      patch: {httpMethod: PATCH, path: *one, request: {$ref: Nest}, response: {$ref: Nest},
              parameters: {updateMask: {type: string, location: query}}}
      delete: {httpMethod: DELETE, path: *one, response: {$ref: Operation}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: nests.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Nest, plural: nests}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {
        type: object, properties: {eggs: {type: integer}, location: {type: string}, resourceID: {type: string}}}}}}}
