apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: boxes.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Box, plural: boxes}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [size]
              oneOf: [{required: [name]}, {not: {required: [tags]}}]
              x-kubernetes-validations:
                - rule: "has(self.name) ? self.name.startsWith('a') && size(self.tags) < 3 : !(self.size in [1, 2])"
                - rule: self.tags.all(t, t.matches('^x')) || self.size == oldSelf.size
              properties:
                size: {type: integer, minimum: 1, maximum: 9, multipleOf: 1, default: 2}
                name: {type: string, pattern: "^[a-z]+$", maxLength: 5, enum: [a, b], nullable: true}
                when: {type: string, format: date-time}
                port: {x-kubernetes-int-or-string: true}
                tags: {type: array, x-kubernetes-list-type: set, maxItems: 4, items: {type: string}}
                more: {type: object, additionalProperties: {type: number}}
---
apiVersion: example.com/v1
kind: Box
metadata:
  name: one
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: '{"apiVersion":"example.com/v1","kind":"Box","spec":{"size":3}}'
spec: {size: 3, name: a, tags: [x, y], when: "2030-01-31T12:00:00Z", port: 80, more: {a: 1.5}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: boxes.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Box, plural: boxes}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {
        type: object, anyOf: [{required: [size]}], properties: {size: {type: number}, name: {type: string}}}}}}}
