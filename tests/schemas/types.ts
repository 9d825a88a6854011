// The types of Grafana's own schema that a dashboard of ours must satisfy. Grafana fills in the options that a panel
// leaves out, so the check makes nothing inside them required.
import { Dashboard, TableFieldOptions } from '@grafana/schema';
import * as heatmap from '@grafana/schema/dist/esm/raw/composable/heatmap/panelcfg/x/HeatmapPanelCfg_types.gen';
import * as stat from '@grafana/schema/dist/esm/raw/composable/stat/panelcfg/x/StatPanelCfg_types.gen';
import * as table from '@grafana/schema/dist/esm/raw/composable/table/panelcfg/x/TablePanelCfg_types.gen';
import * as timeseries from '@grafana/schema/dist/esm/raw/composable/timeseries/panelcfg/x/TimeSeriesPanelCfg_types.gen';

export type Whole = Dashboard;

export interface Options {
  heatmap?: heatmap.Options;
  stat?: stat.Options;
  table?: table.Options;
  timeseries?: timeseries.Options;
  timeseriesField?: timeseries.FieldConfig;
  tableField?: TableFieldOptions;
}
