package dev.flushpoint.api;

/** Every reason that a condition or an Event can carry, besides a verdict. docs/status.md explains each. */
public enum Reason {
    // Progress
    Queued,
    WaitingForAgent,
    InProgress,
    PreflightPassed,
    BaselineHealthy,
    FaultInjected,
    Verifying,
    Verified,
    NothingTouched,
    DryRun,

    // Refusals
    DiagnoseOnly,
    NodeNotFound,
    NodeNotOptedIn,
    NotEnoughNodes,
    NoAgent,
    OrderTooOld,
    OverLimit,
    ObjectiveUnreachable,
    ServiceNotFound,
    PortNotFound,
    ServiceNotProbeable,
    ProbePodNotReady,
    WitnessUnavailable,
    NoKubeProxy,
    UnsupportedDataPlane,
    SyncPeriodUnknown,
    ProxyUnhealthy,
    RulesOutOfSync,
    WouldExposeService,
    ConntrackUnavailable,
    ConntrackTooFull,
    TargetBelowUse,
    NotEnoughMemory,
    JournalUnwritable,
    SwitchNotArmed,
    RepairIsOff,
    EmbeddedProxy,
    NoRestarter,
    NamespaceNotOptedIn,
    NoWorkload,
    DisruptionForbidden,
    BaselineUnhealthy,
    ScratchServiceDenied,

    // Results
    SelfHealed,
    RepairedByAgent,
    RepairedByOther,
    Released,
    CaughtUp,
    Replaced,
    StillDown,
    WithinObjective,
    ObjectiveMissed,
    NoEffect,
    HealedByChance,
    Disturbed,

    // Aborts
    AbortRequested,
    Deleted,
    AgentShutdown,
    GuardDown,
    Stopped,
    Uninstalled,
    EarlierError,

    // Errors
    AgentFailed,
    AgentRestarted,
    AgentLost,
    ResultLost,
    RestoreFailed,
    ApiUnreachable,
    OperatorFailed,

    // A NodeDataplane, besides the causes of incidents
    InSync,
    Stable,
    RepeatedLoss,
    Healthy,
    NotAnswering,
    SyncsFailing,
    NotFollowing,
    ProxyGone,
    NearlyFull,
    Dropping,
    NotApplicable,
    NotChecked,
    AgentAway,

    // A ServiceDiagnosis
    NothingBroken,
    HopBroken,
    TooManyDiagnoses,

    // A NodeDataplane's probes, and its UDP entries
    Reachable,
    BackendsDown,
    BlockedByPolicy,
    StaleUdpEntries,

    // An ExperimentSchedule, and the refusal of a run that it started too long ago
    Scheduled,
    Suspended,
    InvalidSchedule,
    InvalidTimeZone,
    RunStarted,
    RunMissed,
    NothingToCompare,
    NotMeasured,
    WithinSpread,
    BeyondSpread,
    WorseVerdict,
    DeadlinePassed,

    // Events on a Service that an experiment names
    ExperimentProbing,
    ExperimentFault,
    ExperimentEnded
}
