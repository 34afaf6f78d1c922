package dev.flushpoint.agent.run;

import jakarta.inject.Singleton;
import org.eclipse.microprofile.health.HealthCheck;
import org.eclipse.microprofile.health.HealthCheckResponse;
import org.eclipse.microprofile.health.Readiness;

/** Ready while the agent can hear orders. There is no liveness probe: a restart must never follow from a fault. */
@Readiness
@Singleton
public final class AgentReadiness implements HealthCheck {
    private final Agent agent;

    AgentReadiness(Agent agent) {
        this.agent = agent;
    }

    @Override
    public HealthCheckResponse call() {
        return HealthCheckResponse.named("watching NodeRuns")
                .status(agent.watching())
                .build();
    }
}
