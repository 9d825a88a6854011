// Checks dashboard files against @grafana/schema, and prints each fault: node dashboards.js FILE...
const fs = require('fs');
const path = require('path');
const Ajv = require('ajv');
const { createGenerator } = require('ts-json-schema-generator');

const generator = createGenerator({ path: path.join(__dirname, 'types.ts'), skipTypeCheck: true, jsDoc: 'none', expose: 'none' });
const ajv = new Ajv({ strict: false });
const whole = ajv.compile(generator.createSchema('Whole'));
const options = ajv.compile(JSON.parse(JSON.stringify(generator.createSchema('Options'),
  (key, value) => (key === 'required' ? undefined : value))));

function check(validate, value, what) {
  if (validate(value)) return;
  console.log(`${what}: ${JSON.stringify(validate.errors)}`);
  process.exitCode = 1;
}

for (const file of process.argv.slice(2)) {
  const dashboard = JSON.parse(fs.readFileSync(file, 'utf8'));
  // The schema leaves a threshold's value a number, and documents null as the first step's minus infinity.
  check(whole, JSON.parse(JSON.stringify(dashboard, (key, value) => (key === 'value' && value === null ? 0 : value))), file);
  for (const panel of dashboard.panels.flatMap((top) => top.panels ?? [top])) {
    const custom = panel.fieldConfig?.defaults.custom;
    check(options, { [panel.type]: panel.options, ...(custom && { [`${panel.type}Field`]: custom }) }, `${file}: ${panel.title}`);
  }
}
