package dev.flushpoint.agent.experiment.fault.flush;

import dev.flushpoint.api.flush.RecoveredBy;
import dev.flushpoint.api.flush.RecoveryTrigger;

/**
 * What was seen when the rules came back without the agent.
 *
 * @param restarted kube-proxy is no longer the same process
 * @param successfulSyncs kube-proxy's successful syncs since the injection, summed over the families
 * @param families the number of families that were flushed
 * @param canariesReturned the flush removed the canary chains, and kube-proxy has recreated them
 * @param prompted kube-proxy says that something asked it to sync
 * @param servicesChanged the API says that a Service or an EndpointSlice changed
 * @param syncsRegularly before the injection, kube-proxy had synced within its period
 */
record RecoveryEvidence(
        boolean restarted,
        long successfulSyncs,
        int families,
        boolean canariesReturned,
        boolean prompted,
        boolean servicesChanged,
        boolean syncsRegularly) {
    static final RecoveryEvidence RESTART = new RecoveryEvidence(true, 0, 0, false, false, false, false);
    static final RecoveryEvidence NONE = new RecoveryEvidence(false, 0, 0, false, false, false, false);

    RecoveredBy by() {
        return restarted || successfulSyncs > 0 ? RecoveredBy.KubeProxy : RecoveredBy.Unknown;
    }

    /** If two causes fit the evidence, returns the cause that cannot lead to Passed. */
    RecoveryTrigger trigger() {
        if (restarted) {
            return RecoveryTrigger.Restart;
        }
        if (successfulSyncs == 0) {
            return RecoveryTrigger.Unknown;
        }
        // Canaries return only after the sync that their loss caused, so one sync per family rules out other causes.
        if (canariesReturned && (!prompted || successfulSyncs <= families)) {
            return RecoveryTrigger.Canary;
        }
        if (prompted) {
            return servicesChanged ? RecoveryTrigger.ServiceChange : RecoveryTrigger.Unknown;
        }
        return syncsRegularly ? RecoveryTrigger.PeriodicSync : RecoveryTrigger.Unknown;
    }
}
