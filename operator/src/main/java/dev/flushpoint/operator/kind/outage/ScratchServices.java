package dev.flushpoint.operator.kind.outage;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.outage.ScratchNames;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.operator.OperatorConfig;
import dev.flushpoint.operator.kube.Owners;
import dev.flushpoint.operator.run.RunDependents;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.ServiceBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import jakarta.inject.Singleton;

/**
 * The two Services that show whether a node still follows the API during an outage. The operator creates them, so that
 * agents need no right to write Services.
 */
@Singleton
record ScratchServices(KubernetesClient client, OperatorConfig config) implements RunDependents {
    private static final int HTTP = 8080;
    private static final int TCP_ECHO = 7007;

    @Override
    public Reason deniedReason() {
        return Reason.ScratchServiceDenied;
    }

    @Override
    public String description() {
        return "a scratch Service";
    }

    @Override
    public void sync(NodeRun run) {
        if (run.getSpec().outage() == null) {
            return;
        }
        ScratchNames names = new ScratchNames(run.getMetadata().getUid());
        if (run.getStatus().phase() == Phase.Completed) {
            var services = client.services().inNamespace(config.namespace());
            services.withName(names.created()).delete();
            services.withName(names.changed()).delete();
        } else if (Condition.holds(run.getStatus().conditions(), ConditionType.Injected)) {
            apply(run, names.changed(), TCP_ECHO);
            apply(run, names.created(), HTTP);
        } else {
            apply(run, names.changed(), HTTP);
        }
    }

    private void apply(NodeRun run, String name, int targetPort) {
        ObjectMetaBuilder metadata = Owners.child(run, name).withNamespace(config.namespace());
        Service service = new ServiceBuilder()
                .withMetadata(metadata.withLabels(Names.labels("scratch")).build())
                .withNewSpec()
                .withSelector(Names.labels("echo"))
                .addNewPort()
                .withPort(80)
                .withNewTargetPort(targetPort)
                .endPort()
                .endSpec()
                .build();
        client.resource(service).forceConflicts().serverSideApply();
    }
}
