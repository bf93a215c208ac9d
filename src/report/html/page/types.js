// The data that html.c and timeline.c write. docs/report.schema.json describes the report in full.
// The other scripts here are joined in order of name and share one scope; main() runs last.

/**
 * @typedef {number | null} Maybe A value that may not have been measured.
 * @typedef {{start_ns: number, end_ns: number}} Stretch
 * @typedef {Record<string, string | Maybe>} Attributes
 * @typedef {{edges_ns: number[], counts: number[]}} Histogram
 * @typedef {[number, Maybe][]} Series
 *
 * @typedef {{count: number, total_ns: number, mean_ns: number, stddev_ns: number, min_ns: number, p50_ns: number,
 *   p95_ns: number, p99_ns: number, max_ns: number}} Distribution
 *
 * @typedef {Stretch & {span_ns: number, busy_ns: number, idle_ns: number, compute_ns: number, exposed_copy_ns: number,
 *   exposed_communication_ns: number, idle_by_cause: Record<string, number>}} Breakdown
 *
 * @typedef {Breakdown & {id: number, name: string?, api: string?, software: boolean, rank: Maybe, driver: string?,
 *   operations: number, steady: Breakdown, steady_reason: string?, launch_delay: Distribution,
 *   mean_queue_depth: Maybe, peak_bytes_per_second: Maybe, peak_operations_per_second: Maybe, throttled_ns: Maybe,
 *   throttle_reason: string?, peaks: Record<string, Peak>, queues: {name: string?, busy_ns: number}[]}} Device
 *
 * @typedef {Stretch & {index: number, gpu_end_ns: Maybe, host_ns: Maybe, gpu_busy_ns: Maybe, operations: number,
 *   interval_ns: number, syncs: number, allocations: number, partial: boolean, warm_up: boolean, slow: boolean}} Frame
 *
 * @typedef {{name: string, kind: string, activity: string, device: Maybe, frames_ago: number, other_thread: boolean,
 *   time_ns: number, usual_ns: number, blame_ns: number, count: number, bytes: number, longest: Stretch,
 *   attributes: Attributes, source: {file: string?, line: Maybe}?}} FramePart
 *
 * @typedef {{frame: Frame, usual_ns: number, cause: string?, cause_ns: Maybe, summary: string?,
 *   length_ns: number, source: FramePart["source"], parts: FramePart[]}} Account
 *
 * @typedef {{name: string, target: string?, count: number, total_ns: number, sampled_count: number, vertices: Maybe,
 *   fragments: Maybe, overdraw: Maybe, shaders: string[]}} Pass
 *
 * @typedef {{effect: string, operation: string, kind: string, count: number, sampled_count: number, mean_ns: Maybe,
 *   total_ns: Maybe}} Barrier
 *
 * @typedef {{index: number, size_bytes: Maybe, budget_bytes: Maybe, peak_bytes: number}} Heap
 *
 * @typedef {{count: number, noun: string, inferred: boolean, slow_count: number, per_second: Maybe,
 *   slowest_percent_per_second: Maybe, budget_ns: Maybe, over_budget_count: Maybe, interval: Distribution,
 *   gpu_busy: Distribution, records: Frame[], series: string, paced_by_gpu: boolean,
 *   slowest: Account[], chosen: Account?,
 *   differences: {kind: string, name: string, usual_ns: number, slow_ns: number}[]}} Frames
 *
 * @typedef {{bytes_per_second: Maybe, operations_per_second: Maybe, operations_per_byte: Maybe, bound: string?,
 *   bandwidth_utilisation: Maybe, compute_efficiency: Maybe, occupancy: Maybe, multiprocessor_activity: Maybe,
 *   tensor_activity: Maybe}} Efficiency
 *
 * @typedef {Distribution & {name: string, short_name: string, kind: string, family: string?, device: Maybe,
 *   self_ns: number, share: number, longest: Stretch, attributes: Attributes, histogram: Histogram,
 *   efficiency: Efficiency?, group_count?: number, members?: {name: string, count: number}[]}} Operation
 *
 * @typedef {{name: string, shapes: string?, count: number, gpu_ns: number, share: number,
 *   operations_per_second: Maybe}} Rollup
 *
 * @typedef {{per_second: number, source: string}} Peak
 * @typedef {{precision: string?, peak_operations_per_second: Maybe, peak_source: string?, upper_bound: boolean}} Basis
 * @typedef {Rollup & Basis & {calls: number, efficiency: Efficiency?,
 *   sizes: {batch: number, m: number, n: number, k: number}?}} Operator
 * @typedef {Basis & {operations_per_second: Maybe, utilisation: Maybe, counted_share: Maybe}} Arithmetic
 *
 * @typedef {{name: string, count: Maybe, operations: number, gpu_ns: number, self_ns: number, backward_ns: Maybe,
 *   share: number}} Module
 *
 * @typedef {{name: string, bytes: Maybe, ranks: Maybe, count: number, gpu_ns: number, mean_ns: number, wait_ns: Maybe,
 *   transfer_ns: Maybe, bus_bytes_per_second: Maybe, transfer_bytes_per_second: Maybe}} Collective
 *
 * @typedef {{name: string, kind: string, count: Maybe, cpu_ns: Maybe, gpu_ns: Maybe, self_gpu_ns: Maybe,
 *   idle_ns: Maybe, untimed_reason: string?, efficiency: Efficiency?, children: Scope[]}} Scope
 *
 * @typedef {{file: string?, line: Maybe, function: string?}} StackFrame
 * @typedef {StackFrame & {count: number, gpu_ns: number, idle_ns: number}} Line
 * @typedef {[number, string, number]} StackRow As stacks.h describes it.
 *
 * @typedef {{id: string, device: Maybe, severity: string, recoverable_ns: Maybe, share: Maybe, summary: string,
 *   advice: string, example: Stretch | {start_ns: null}, source: StackFrame?, stack: StackFrame[]}} Finding
 *
 * @typedef {Stretch & {device: number, cause: string, responsible: string?, warm_up: boolean}} Stall
 *
 * @typedef {{name: string, bytes: number, count: number}} Holder
 * @typedef {{device: Maybe, kind: string, allocations: number, frees: number, current_bytes: number,
 *   peak_bytes: number, capacity_bytes: Maybe, holders: Holder[], timeline: Series,
 *   resources: Holder[], tracked: Holder[], heaps: Heap[]}} Memory
 *
 * @typedef {{name: string, unit: string?, device: Maybe, mean: Maybe, max: Maybe, timeline: Series}} Counter
 *
 * @typedef {{complete: boolean, valid: number, dropped: Maybe, invalid: number, unsupported: number, unlinked: number,
 *   clock_error_ns: Maybe, recorded_share: Maybe, windows: number, recorder: string?, notes: string[]}} Trust
 *
 * @typedef {{rank: number, host: string?, complete: boolean, span_ns: Maybe, compute_ns: Maybe, idle_ns: Maybe,
 *   exposed_communication_ns: Maybe, step_p50_ns: Maybe, delay_ns: Maybe, deviation: Maybe}} Rank
 *
 * @typedef {{detailed_rank: number, missing_ranks: string?, ranks: Rank[]}} Job
 *
 * @typedef {{fixes: string[], recoverable_ns: number, share: number}} PlanRow
 *
 * @typedef {{plan: PlanRow[], critical_path: {length_ns: number, by_kind_ns: Record<string, number>}?,
 *   verdict: string, range: Stretch, trust: Trust, devices: Device[], frames: Frames, operations: Operation[],
 *   scopes: Scope[], findings: Finding[], stalls: Stall[], families: Rollup[], calls: Operation[],
 *   arithmetic: Arithmetic?, phases: Record<string, Maybe>, modules: Module[], collectives: Collective[],
 *   operators: Operator[], passes: Pass[], barriers: Barrier[],
 *   memory: Memory[], counters: Counter[], metadata: Record<string, string>, job: Job?, lines: Line[],
 *   totals: {gpu_ns: Maybe, host_ns: Maybe, gpu_utilisation: Maybe, efficiency_note: string?}}} Results
 *
 * @typedef {{title: string, version: string, causes: Record<string, string>, evidence: [string, string][][],
 *   row_limit: number, cut_lists: Record<string, number>, report: Results, lines_start_functions: boolean,
 *   stacks: StackRow[], stack_times: [number, number][]}} Summary
 *
 * @typedef {{track: number, band: number, name: string, id: number, device: Maybe, process: Maybe, rank: Maybe,
 *   lanes: number[]}} Row
 *
 * @typedef {{resolution_ns: number, exact_count: number, merged_count: number, omitted_count: number, focus: Stretch[],
 *   excerpts: Stretch[], kinds: string[], names: string[][], attributes: Attributes[],
 *   styles: [number, number, number, number][], stacks: StackRow[], rows: Row[], lanes: string[]}} TimelineData
 *
 * @typedef {(stretch: Stretch, caption: string, device?: Maybe) => void} Reveal Shows a stretch on the timeline.
 * @typedef {Node | string | null | false} Child
 * @typedef {[string, string | null | false][]} Facts Labels and values; one with no value is left out.
 */
