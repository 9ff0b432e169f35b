# BigQuery capacity for one project's queries. In a real project these slots are billed for as long as they exist.
apiVersion: bigqueryreservation.cnrm.cloud.google.com/v1beta1
kind: BigQueryReservationReservation
metadata:
  name: analytics
spec:
  location: us-central1
  edition: ENTERPRISE
  slotCapacity: 100
  autoscale:
    maxSlots: 200
---
apiVersion: bigqueryreservation.cnrm.cloud.google.com/v1beta1
kind: BigQueryReservationAssignment
metadata:
  name: dashboards
spec:
  reservationRef:
    name: analytics
  assignee:
    projectRef:
      external: projects/demo-dashboards
  jobType: QUERY
