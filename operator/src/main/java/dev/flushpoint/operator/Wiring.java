package dev.flushpoint.operator;

import dev.flushpoint.cluster.DirectClient;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import io.javaoperatorsdk.operator.api.config.LeaderElectionConfiguration;
import io.javaoperatorsdk.operator.api.config.LeaderElectionConfigurationBuilder;
import jakarta.enterprise.inject.Produces;
import jakarta.inject.Singleton;
import java.time.Clock;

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

    @Produces
    @Singleton
    Clock clock() {
        return Clock.systemUTC();
    }
}
