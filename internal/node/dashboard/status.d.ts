// The keys of /api/status that the page reads, for the type checker. status.go declares them all.

export type Level = "well" | "unknown" | "warning" | "trouble";
export type History = (number | null)[];

export interface Status {
  version: string;
  server: string;
  connected: boolean;
  gathered: string; // it is missing until the server has answered, and then no section is drawn
  health: Health;
  batches: Batch[];
  workers: Worker[];
  queues: Queue[];
  incidents: Incident[];
  speed_history: History;
  history_seconds: number;
  workers_error?: string;
  batches_error?: string;
  notes: string[];
}

export interface Health {
  level: Level;
  summary: string;
  problems: { level: Level; text: string }[];
}

export interface Batch {
  id: string;
  owner: string;
  op: string;
  state: string;
  priority: string;
  detached: boolean;
  input: string;
  queues: string[];
  progress: number | null;
  flagged: number;
  failed: number;
  cause: string;
  seconds: number | null;
  seconds_left: number | null;
  ended?: string;
}

export interface Worker {
  id: string;
  host: string;
  label: string;
  device: string;
  version: string;
  queues: string[];
  state: string;
  level: Level;
  why?: string;
  present: boolean;
  ready: boolean;
  seen: string;
  bytes_per_second: number;
  speed_history: History;
  busy_share: number;
  longest_launch_ms: number;
  launch_budget_ms: number;
  jobs: number;
  failed_jobs: number;
  restarts: number;
}

export interface Queue {
  name: string;
  backlog: number;
  backlog_history: History;
  workers: number | null;
  streams: Record<string, { fullness: number }>;
  problem?: string;
}

export interface Incident {
  time: string;
  code: string;
  cause: string;
  arrays?: number;
  host: string;
  label: string;
  count: number;
}
