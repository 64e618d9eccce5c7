apiVersion: v1
kind: Service
metadata:
  {{- include "banister.metadata" (list . "banister") | nindent 2 }}
spec:
  selector:
    {{- include "banister.selector" "banister" | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: https}
