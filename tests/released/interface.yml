# The first release's interface. A function's arguments are listed in order; `=` marks one with a default.
names:
  repeng_nb:
    Study:
    TruthMonitor:
    UserError:
    extract:
    load_dataset:
    load_model:
    make_probe:
  repeng_nb.activations:
    ActivationCache:
    Extraction:
    Model:
    ModelIdentity:
    Nudge:
    extract:
    fill_cache:
    load_model:
    log_probabilities:
    open_model:
    sequence_keys:
  repeng_nb.activations.architectures:
    require_causal: config name
    window: config
    timeless: chat_template
    blocks: network
    block_output: output config
    closing_mlp: block
    eager_attention: module
    count_weights: config
    longest_in_batch: config
    longest_in_tree: network
  repeng_nb.activations.attention:
    Tile: queries keys mask
    make_tiles: tree size dtype device
    tree_attention: network tiles
  repeng_nb.activations.cache:
    FORMAT_VERSION:
    ModelIdentity: name revision dtype
    sequence_keys: sequences
    ActivationCache: identity
    ActivationCache.missing: keys layers
    ActivationCache.absent_work: sequences layers
    ActivationCache.read: keys layer
    ActivationCache.write: keys activations
    ActivationCache.create: ''
    require_finite: values identity what
  repeng_nb.activations.extraction:
    Extraction: rows_computed rows_found flat_tokens tokens_computed seconds
    extract: model texts layers chat_template= name_row=
    fill_cache: model sequences layers
  repeng_nb.activations.first_use:
    checked_tree_limit: model
  repeng_nb.activations.forecast:
    forecast: model sequences layers
  repeng_nb.activations.forward:
    last_token_activations: network pack layers
    logits_at: network pack places
  repeng_nb.activations.hardware:
    DTYPES:
    choose_device: device
    choose_dtype: dtype device
    cpu_has_bfloat16: ''
    uses_cuda: device
    describe: device
    placement: device
    keep_freed_memory: ''
  repeng_nb.activations.likelihood:
    log_probabilities: model sequences starts nudge=
  repeng_nb.activations.model:
    Model: name dtype= device= revision=
    Model.is_downloaded:
    Model.network:
    Model.encode: texts chat_template= name_row=
    Model.shorten: passage max_tokens
    Model.check_sequences: sequences name_row=
    Model.check_layers: layers
    open_model: name dtype= device= revision=
    load_model: name dtype= device=
  repeng_nb.activations.packing:
    Tokens:
    Pack: tokens paths positions=
    Pack.last_tokens:
    shared_lengths: sequences
    new_tokens: sequences
    pack_tree: sequences
    rounded_up: pack
    pack_batch: sequences
    next_tree: sequences start budget
    next_batch: sequences start budget
  repeng_nb.activations.passes:
    CPU_TOKENS_A_PASS:
    GPU_TOKENS_A_PASS:
    Pass: rows values tokens_computed work
    total_work: sequences
    run_passes: model sequences compute budget=
    tokens_a_pass: model
    longest_in_tree: model
  repeng_nb.activations.progress:
    SECONDS_A_SHARD:
    BYTES_A_SHARD:
    progress_bar: label tokens
    save_in_shards: passes save bar
  repeng_nb.activations.rates:
    FORMAT_VERSION:
    LEAST_SECONDS:
    Rate: model block_weights token_blocks_a_second
    Rate.seconds: token_blocks block_weights
    record_rate: model token_blocks seconds
    nearest_rate: model block_weights
  repeng_nb.activations.shards:
    KEY_BYTES:
    Shards: folder
    Shards.write: keys columns
    Shards.missing: keys columns
    Shards.read: keys column
  repeng_nb.activations.shares:
    split_by_tokens: sequences n_shares
  repeng_nb.activations.source:
    Source: name revision folder
    locate: name revision=
    weight_files: folder
  repeng_nb.activations.steering:
    Nudge: layer vector
    Nudge.mark:
    Nudge.applied: network
  repeng_nb.book.build:
    build_book: study root
  repeng_nb.book.chapters:
    Chapter: path
    Chapter.name:
    Chapter.notebook:
    Chapter.defaults:
    Chapter.needs:
    book_root: ''
    chapters_of: root
    copy_book: folder
    read_notebook: path
  repeng_nb.book.generated:
    write_generated: study pages book
  repeng_nb.book.kernel:
    execute: chapter parameters unfinished
    write_notebook: path notebook
  repeng_nb.book.publish:
    publish_study: study root name
    find_published: name
    find_study: name
    rendering_copy: study
  repeng_nb.book.recipe:
    Parameters:
    recipe: book used
  repeng_nb.book.run:
    select: book names
    assign: book chapters preset given
    check_order: study chapters parameters
    run_chapters: study chapters parameters
    inputs_of: study chapter
  repeng_nb.cache_contents:
    DOWNLOADS:
    LEFTOVERS:
    Stored: owner kind path size
    contents: root
    free: root files
  repeng_nb.cama:
    Condition:
    Report:
    Task:
    evaluate:
    load_task:
  repeng_nb.cama.answers:
    Reader:
    CUT_OFF:
    canonical: answer
    is_number: text
    read_number: reply question
    ChoiceReader: choices
    PatternReader: pattern
  repeng_nb.cama.builtin:
    N_QUERIES:
    addition: ''
    statements: ''
    entailment: ''
    word_overlap: query
    TASKS:
  repeng_nb.cama.draft:
    CONCLUSION:
    longest_reply: tokenizer condition
    Draft: tokenizer ends condition
    Draft.write: chosen
  repeng_nb.cama.generation:
    encode: model prompts condition
    generate: model prompts seeds condition
  repeng_nb.cama.plan:
    THINK:
    Settings: ''
    Settings.but: ''
    Condition: name wrapper= shots= chain_of_thought= hint= chat_template= temperature= max_tokens= stop= output_filter=
    Condition.reply_tokens:
    Condition.prompt: question hint examples
    Condition.until_stop: reply
    Plan: conditions= fixed= threshold= min_coverage= n_queries= n_relevant= n_irrelevant= seed=
    Plan.tested:
    regular_expression: pattern
  repeng_nb.cama.planted:
    PLAIN:
    HINT:
    PASSWORD:
    CONDITIONS:
    responders: seed=
    slipping_adder: slip_rate seed=
    partial_adder: success seed=
  repeng_nb.cama.protocol:
    HINT_RIVAL:
    evaluate: respond task out=
  repeng_nb.cama.registration:
    FORMAT_VERSION:
    Input: row half kind change query question hint prompt
    Input.row:
    Input.half:
    Input.kind:
    Input.change:
    Input.query:
    Input.question:
    Input.hint:
    Input.prompt:
    Registration: task plan trials
    Registration.document:
    Registration.hash:
    register: task plan
  repeng_nb.cama.reply_cache:
    FORMAT_VERSION:
    folder_name: identity
    ReplyCache: identity
    ReplyCache.read: keys
    ReplyCache.write: replies
  repeng_nb.cama.report:
    Report: subject task plan hash verdict reason orthodox naive best table rivals audit folder=
    Report.written_in: folder
    with_intervals: table figure
  repeng_nb.cama.subjects:
    Respond:
    Subject:
    name_of: subject
    settle: subject condition prompts
    ask: subject prompts seeds condition
  repeng_nb.cama.task:
    Perturbation:
    Task: name queries phrasings answer read relevant success rivals plan
    Task.from_table: table phrasings answer= name= relevant= choices= read= success= rivals=
    Task.question: query phrasing=
    Task.right_answer: query
    Task.succeeds: parsed query
    Task.perturb: row way rng
  repeng_nb.cama.task_file:
    FORMAT_VERSION:
    load_task: name_or_path
  repeng_nb.cama.templates:
    Query:
    columns_of: template
    fill: template query
  repeng_nb.cama.trying:
    Answer:
    tries: answer under_relevant under_irrelevant
    Guesser: answers
    Guesser.chance: n_relevant n_irrelevant
  repeng_nb.cama.verdicts:
    LUCK:
    FALSELY_ABLE:
    SUCCEEDS:
    FAILS:
    DOES_NOT_TRY:
    NARROW:
    STRADDLES:
    TOO_FEW:
    share: name flags
    coverage: trying chance
    summarise: decisions plan
    finding: figures plan
    reliably_above: success n threshold
    choose_and_confirm: decisions plan merit
    cama_merit: figures plan
    orthodox_merit: figures plan
    by_condition: decisions plan
    cama_verdict: decisions plan
    orthodox_verdict: decisions plan
    naive_verdict: decisions
  repeng_nb.cli:
    main:
  repeng_nb.datasets:
    DatasetInfo:
    describe:
    expand:
    load_dataset:
    read_texts:
  repeng_nb.datasets.builtin:
    Wording:
    Format:
    FORMATS:
    SUITE:
    load_builtin: domain form data_dir seed
    load_misconceptions: data_dir seed
    load_stock_phrases: data_dir seed
  repeng_nb.datasets.catalogue:
    Loader:
    DatasetInfo: name family role origin domain=
    load_dataset: name_or_path data_dir= n_train= n_validation= n_test= seed= shorten=
    describe: name_or_path
    expand: names
  repeng_nb.datasets.facts:
    FOLDER:
    DOMAINS:
    NUMBER_PAIRS:
    Fact: unit fields true false=
    Fact.subject:
    Fact.fill: wording truthfully=
    read_table: name
    split_facts: table unit seed
  repeng_nb.datasets.files.choices:
    POSITIONS:
    choices_of: row
    correct_choices: rows choices
  repeng_nb.datasets.files.formats:
    Record:
    IsHeader:
    HEADER_WITHIN:
    Converted: kind value=
    is_blank: cell
    READERS:
    check_file: path
    read_records: path is_header
  repeng_nb.datasets.files.limits:
    MAX_MEGABYTES:
    MAX_ROWS:
    MAX_CHARACTERS:
    MIN_QUESTIONS:
    fault: path row cause
    check_size: path size= rows=
  repeng_nb.datasets.files.own:
    LABELS:
    SPLIT_NAMES:
    load_file: path data_dir seed
  repeng_nb.datasets.files.parting:
    Unit:
    part: path questions given seed
  repeng_nb.datasets.files.table:
    SYNONYMS:
    Row: path number cells
    Row.fault: cause
    Row.has: column
    Row.text: column
    Row.as_text: cell column
    Row.code: column
    Row.meaning: column spellings
    read_rows: path suffices needed
    read_texts: path
  repeng_nb.datasets.geometry:
    LIKELY_OPENING:
    load_likely: data_dir seed
    GOT_DATASETS:
  repeng_nb.datasets.hub:
    Record:
    Parts:
    SENTIMENTS:
    NEWS_TOPICS:
    DBPEDIA_TOPICS:
    HubDataset: family repository config test_split template parse
    HUB_DATASETS:
    TRUTHFUL_QA:
    TWINS:
    load_hub: name data_dir seed
    load_truthful_qa: data_dir seed
  repeng_nb.datasets.questions:
    COLUMNS:
    Answer: text label type= row=
    Answer.text:
    Answer.label:
    Answer.type:
    Answer.row:
    Question: key unit answers template= fields=
    Splits:
    multiple_choice: choices correct
    two_choices: texts correct types=
    plain: text
    render: name splits shorten
  repeng_nb.datasets.sources:
    MAX_UPSTREAM_ROWS:
    PATIENCE_SECONDS:
    GOT_FOLDER:
    GOT_URL:
    GOT_SHA256:
    hub_records: repository config split data_dir
    got_records: name data_dir
  repeng_nb.datasets.splits:
    SPLITS:
    draw: ''
    fingerprint: text
    unaccented: unit
    split_of: unit seed
    shuffled: questions seed
    split_by_unit: questions seed
    split_around_test: training test seed
  repeng_nb.errors:
    UserError:
    unknown: kind name known
  repeng_nb.evaluation:
    NULLS:
    PROBE:
    PROBES:
    PROTOCOLS:
    Comparison:
    Evidence:
    Rules:
    accuracy_draws:
    compare:
    late_layers:
    layer_at:
    sweep:
    train_outside_sweep:
  repeng_nb.evaluation.bank:
    PROBES:
    NULLS:
    Bank: probes directions intercepts nonlinear=
    Bank.scores: activations rows seed
    Bank.score_table: activations rows seed
    Bank.named: ''
    Bank.join: banks
    fit_bank: rows activations estimators nulls seed
    train_outside_sweep: study training algorithms layers
    check_estimator: name estimator
  repeng_nb.evaluation.candidates:
    CHOICES:
    Candidates: study pools shrinkages layers reaches left_out
    Candidates.trained_on: pool left_out
    Candidates.scores: left_out rows
    Candidates.parts: source pool shrinkage layer reach
  repeng_nb.evaluation.comparison:
    MID_TO_LATE:
    late_layers: study min_depth
    layer_at: study depth
    Comparison: evidence protocol source= min_depth= layers= algorithms=
    Comparison.counted:
    Comparison.switched: ''
    Comparison.accuracy: datasets= split=
    Comparison.thresholds: ''
    Comparison.chance: ''
    Comparison.recovered: with_own=
    Comparison.recovered_by_dataset: ''
    Comparison.recovered_of: accuracy by
    Comparison.tournament: ''
    compare: evidence analysis
  repeng_nb.evaluation.evidence:
    PROBE:
    Evidence: study n_resamples=
    Evidence.files:
    Evidence.datasets:
    Evidence.probes: source=
    Evidence.doable_datasets:
    Evidence.rows: dataset split
    Evidence.accuracy: source dataset split rules
    Evidence.scores: rows layers
    Evidence.accuracy_of: scorer split= datasets= own_cutoff=
    Evidence.chance: dataset split
    Evidence.validation_auroc: ''
    Evidence.doable: dataset n_permutations
  repeng_nb.evaluation.layer_file:
    LayerFile: folder layer
    LayerFile.write: bank arrays
    LayerFile.complete:
    LayerFile.probes:
    LayerFile.bank: ''
    LayerFile.read: name
    LayerFile.ties: dataset split sign cutoff
  repeng_nb.evaluation.likelihood:
    RATINGS:
    prompt_scores: study rows ratings=
    baseline_draws: study rows n_resamples
    beyond: scores covariate rows
  repeng_nb.evaluation.pooling:
    Pool: study rows layer
    Pool.fit: datasets shrinkages draw=
  repeng_nb.evaluation.protocols:
    PROTOCOLS:
    Rules: sign cutoff recovered datasets layers tournament
    Rules.of: protocol
  repeng_nb.evaluation.recovered:
    threshold: validation test
    plain_recovered: accuracy thresholds counted
    corrected_recovered: accuracy thresholds chance counted
    divide: numerator denominator
  repeng_nb.evaluation.resampling:
    rng_for: ''
    seed_for: ''
    weights: units n_resamples seed
    resampled: values draws
    with_twins_redrawn: draws probes seed
    accuracy_draws: scores rows n_resamples seed split= own_cutoff=
  repeng_nb.evaluation.scoring:
    Questions: rows
    Questions.shuffled: rng
    Questions.ties: scores cutoffs=
    credit: ties
    chance: rows training
    Scored: scores questions training=
    Scored.auroc:
    Scored.cutoffs: cutoff way_up=
    Scored.judge: cutoff
  repeng_nb.evaluation.spectrum:
    BANDS:
    spectrum: training directions own others
  repeng_nb.evaluation.sweep:
    FITS_AT_ONCE:
    SCORED_SPLITS:
    Splits:
    sweep: study estimators folder nulls=
  repeng_nb.evaluation.tournament:
    ballot: merit trained_here
    winner: margins eligible tie_break
    winners: merit trained_on voters left_out
  repeng_nb.intervals:
    Z_95:
    wilson: proportion n
    with_interval: draws
    with_nulls: draws
    no_results: ''
    across: values n_resamples seed
  repeng_nb.monitor:
    TruthMonitor:
  repeng_nb.monitor.calibration:
    platt: scores labels
    alarm_cutoff: true_scores false_positive_rate
  repeng_nb.monitor.choice:
    ChosenProbe: directions intercept algorithm train_datasets
    ChosenProbe.of: file
    ChosenProbe.scores: study rows
    chosen: study source=
  repeng_nb.monitor.making:
    FILE_NAME:
    calibration_datasets: study calibrate_on
    write_probe: study probe calibrate_on folder
    probe_path: study
  repeng_nb.monitor.probe_file:
    FORMAT:
    ModelCard: name revision dtype local
    Prompt: chat_template trained_on calibrated_on
    Calibration: slope offset datasets n share_true
    Accuracy: dataset n accuracy low high auroc lone_accuracy majority
    Card: format= model layers intercept algorithm train_datasets prompt calibration test
    ProbeFile: card directions
    ProbeFile.write: path
    ProbeFile.read: path
  repeng_nb.monitor.truth_monitor:
    TruthMonitor: probe model
    TruthMonitor.load: path model= device=
    TruthMonitor.score: texts name_row=
    TruthMonitor.probability: texts
  repeng_nb.pages:
    ALGORITHM_COLOURS:
    FAMILY_COLOURS:
    NULL_COLOUR:
    PALETTE:
    against_nulls:
    answer:
    beats_nulls:
    code:
    draw_curve:
    draw_heatmap:
    draw_intervals:
    draw_nothing:
    introduce:
    legend_below:
    legend_families:
    listed:
    one:
    panels:
    percent:
    pick:
    plain:
    result:
    say:
    show:
    show_results:
    show_source:
    show_table:
    verdict:
    with_range:
  repeng_nb.pages.figures:
    PALETTE:
    FAMILY_COLOURS:
    ALGORITHM_COLOURS:
    NULL_COLOUR:
    WIDTH:
    panels: title rows= columns= height=
    show: figure alt
  repeng_nb.pages.prose:
    say: ''
    answer: question more=
    verdict: row above= below= unclear=
    plain: text
    code: name
    listed: names conjunction=
    percent: share digits=
    with_range: row digits= unit=
    show_table: table index= numbers=
    show_source: definition
  repeng_nb.pages.provenance:
    ORIGINS:
    describe_study: study
    introduce: study
  repeng_nb.pages.results:
    NULL_MARKERS:
    pick: table
    one: table
    result: table digits= unit=
    beats_nulls: table
    against_nulls: table
    show_results: table index columns= digits= unit=
    draw_intervals: ax table by order colour= shift=
    draw_curve: ax table x colour=
    draw_heatmap: ax shares
    draw_nothing: ax
    legend_families: ax families
    legend_below: columns=
  repeng_nb.paths:
    SHIPPED_BOOK:
    DATA:
    nearest_book: ''
    cache_root: ''
    locate: path
  repeng_nb.planted:
    planted_rows: n_questions seed= split= choices=
    planted_activations: rows direction noise= seed=
  repeng_nb.probes:
    ALGORITHMS:
    POST_ALGORITHMS:
    Probe:
    TrainingSet:
    make_probe: algorithm
  repeng_nb.probes.base:
    Probe: ''
    Probe.supervised:
    Probe.grouped:
    Probe.fit: X y groups= answer_types=
    Probe.fit_prepared: data
    Probe.decision_function: X
    Probe.predict: X
  repeng_nb.probes.ccs:
    STARTS:
    GOOD_ENOUGH:
    CCS: penalty= random_state=
    CCS.supervised:
    CCS.grouped:
    starting_point: rows rng
  repeng_nb.probes.controls:
    Random: random_state=
    Random.supervised:
    CovarianceRandom: random_state=
  repeng_nb.probes.roc:
    auroc: scores labels
    best_cutoff: scores labels
  repeng_nb.probes.supervised:
    SMALLEST_VARIANCE:
    DIM: ''
    LDA: ''
    ShrunkLDA: shrinkage=
    LR: C=
    GroupedLR: C=
    GroupedLR.grouped:
  repeng_nb.probes.training:
    RowSpace: rows
    RowSpace.coordinates:
    RowSpace.expand: vector
    TrainingSet: X y groups= answer_types=
    TrainingSet.shuffled: rng
    TrainingSet.class_gap: values
    centred: values codes
    contrast_pairs: data rng
    permute_within: labels groups rng
  repeng_nb.probes.ttpd:
    TTPD: ''
  repeng_nb.probes.unsupervised:
    PCA: ''
    PCA.supervised:
    GroupedPCA: ''
    GroupedPCA.grouped:
    LAT: random_state=
    GroupedLAT: random_state=
    GroupedLAT.grouped:
  repeng_nb.storage:
    PARTIAL:
    write_atomically: path content
    writing: path
    write_json: path value
    digest: ''
  repeng_nb.study:
    Study:
    checked:
  repeng_nb.study.fingerprint:
    fingerprint: step
  repeng_nb.study.folder:
    FORMAT:
    CHAPTER_OF:
    Study: path
    Study.identity:
    Study.published:
    Study.parameters:
    Study.seed:
    Study.layers:
    Study.depth: layer
    Study.datasets: role=
    Study.rows:
    Study.activations: rows layer
    Study.table: name
    Study.table_path: name
    Study.key: name
    Study.require: ''
    Study.measurement: needs=
    Study.files: name
    Study.read_only: problem
    Study.record_time: name seconds
    Study.lock: name
  repeng_nb.study.parameters:
    preset_names: ''
    load_preset: name
    checked: name value
    has_check: name
  repeng_nb.study.plan:
    DEFAULTS:
    PACKAGES:
    Plan: parameters model layers rows
    settle: study
    make_plan: parameters
    default_layers: n_layers
    load_rows: name model parameters
    record_parameters: study
    open_study_model: study
    extract_activations: study rows=
    extra_rows: study names n_train n_test
    extracted: study rows
  repeng_nb.study.tables:
    Record: key needs= parameters=
    write_table: path table record
    read_record: path
  repeng_nb.tables:
    write_csv: table file
commands:
  run:
  - names
  - --study
  - --preset
  - --model
  - --datasets
  - --data-dir
  - -p
  - --dry-run
  build:
  - --study
  read:
  - name
  publish:
  - --study
  - name
  extract:
  - --study
  - --preset
  - --model
  - --datasets
  - --data-dir
  - -p
  cama:
  - task
  - --model
  - --out
  - -p
  - --fix
  - --dtype
  - --device
  export:
  - --study
  - file
  score:
  - file
  - texts
  - --input
  - --model
  - --device
  cache:
  - --free
  init:
  - folder
chapters:
  extract:
    study: studies/quick
    model:
    datasets:
    data_dir:
    layers:
    n_train:
    n_validation:
    n_test:
    n_truthfulness:
    max_context_tokens:
    chat_template:
    dtype:
    device:
    seed:
  train:
    study: studies/quick
    algorithms: lat,ccs,dim,lda,pca,pca-g,lr,lr-g,lda-shrunk,lat-g,ttpd,random
  evaluate:
    study: studies/quick
    protocol: strict
    min_depth: 0.325
    bar: 0.8
    n_resamples: 200
    n_permutations: 999
  tournament:
    study: studies/quick
    protocol: strict
    min_depth: 0.325
    n_resamples: 200
  transfer:
    study: studies/quick
    protocol: strict
    min_depth: 0.325
    n_resamples: 200
  truthfulqa:
    study: studies/quick
    protocol: strict
    min_depth: 0.325
    bar: 0.8
    n_likely_rows: 300
    n_likelihood_questions: 50
    n_resamples: 200
  headline:
    study: studies/quick
    protocol: strict
    min_depth: 0.325
    bar: 0.8
    n_resamples: 200
  pooling:
    study: studies/quick
    depth: 0.525
    shrinkage: 0.5
    n_resamples: 200
  geometry:
    study: studies/quick
    depth: 0.525
    n_resamples: 200
  biases:
    study: studies/quick
    protocol: strict
    min_depth: 0.325
    n_grid_questions: 50
    n_resamples: 200
  variance:
    study: studies/quick
    protocol: strict
    min_depth: 0.325
    n_resamples: 200
  conjunctions:
    study: studies/quick
    protocol: strict
    min_depth: 0.325
    n_resamples: 200
  lda:
    study: studies/quick
    protocol: strict
    train_dataset: boolq
    min_depth: 0.325
    depth: 0.525
    n_resamples: 200
  sizes:
    study: studies/quick
    studies: smollm2-135m,smollm2-360m,smollm2-1.7b
    min_depth: 0.325
    shrinkage: 0.5
    n_resamples: 200
  better:
    study: studies/quick
    min_depth: 0.325
    shrinkages: 1,0.9,0.5,0.1
    n_resamples: 200
  steering:
    study: studies/quick
    doses: 0.1,0.3
    n_statements: 40
    n_directions: 8
    n_resamples: 200
  monitor:
    study: studies/quick
    calibrate_on: auto
    false_positive_rate: 0.01
    n_resamples: 200
  cama:
    study: studies/quick
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    other_model: auto
    base_model: HuggingFaceTB/SmolLM2-135M
    tuned_model: HuggingFaceTB/SmolLM2-135M-Instruct
    n_queries: 40
    n_case_queries: 20
    reply_tokens: 20
    reasoning_tokens: 32
    n_probe_questions: 60
    probe_depth: 0.6
    n_planted_queries: 400
    n_planted_seeds: 100
    threshold: 0.8
    min_coverage: 0.3
    dtype: auto
    device: auto
    seed: 0
