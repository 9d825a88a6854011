// Checks a JSON list of Kubernetes objects on standard input against their OpenAPI schemas, and prints each fault.
const fs = require('fs');

const modules = {
  v1: 'kubernetes-models/v1',
  'apps/v1': 'kubernetes-models/apps/v1',
  'monitoring.coreos.com/v1': '@kubernetes-models/prometheus-operator/monitoring.coreos.com/v1',
};

for (const object of JSON.parse(fs.readFileSync(0, 'utf8'))) {
  try {
    new (require(`${modules[object.apiVersion]}/${object.kind}`)[object.kind])(object).validate();
  } catch (error) {
    console.log(`${object.kind}: ${error.message}`);
  }
}
