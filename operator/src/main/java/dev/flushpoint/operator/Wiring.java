package dev.flushpoint.operator;

import jakarta.enterprise.context.ApplicationScoped;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;

import dev.flushpoint.cluster.DirectClient;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import io.javaoperatorsdk.operator.api.config.LeaderElectionConfiguration;
import io.javaoperatorsdk.operator.api.config.LeaderElectionConfigurationBuilder;
import jakarta.enterprise.inject.Produces;
import jakarta.inject.Singleton;
import java.time.Clock;

import io.javaoperatorsdk.operator.Operator;
import io.quarkiverse.operatorsdk.runtime.QuarkusConfigurationService;
import jakarta.enterprise.inject.Instance;

/** The beans that come from libraries. */
@Singleton
public final class Wiring {
    @Produces
    @Singleton
    DirectClient direct(OperatorConfig config, KubernetesSerialization serialization) {
        DirectClient direct =
                new DirectClient(Config.autoConfigure(null), config.stateDir().resolve("api-servers"), serialization);
        direct.refresh();
        return direct;
    }

    @Produces
    @Singleton
    KubernetesClient client(DirectClient direct) {
        return direct.client();
    }

    @Produces
    @Singleton
    LeaderElectionConfiguration leaderElection(OperatorConfig config) {
        return LeaderElectionConfigurationBuilder.aLeaderElectionConfiguration("flushpoint-operator")
                .withLeaseNamespace(config.namespace())
                .build();
    }

    /**
 * The reconcilers keep their own finalizers, so they must also see objects that are being deleted. The Quarkus extension
 * drops the annotation that asks for this, so they are registered here.
 */
@Produces
@ApplicationScoped
Operator operator(QuarkusConfigurationService service, Instance<Reconciler<? extends HasMetadata>> reconcilers) {
    Operator operator = new Operator(service);
    reconcilers.forEach(reconciler -> operator.register(reconciler, settings -> settings.withTriggerReconcilerOnAllEvents(true)));
    return operator;
}

@Produces
@Singleton
Clock clock() {
        return Clock.systemUTC();
    }
}
