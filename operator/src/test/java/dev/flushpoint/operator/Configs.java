package dev.flushpoint.operator;

import io.smallrye.config.SmallRyeConfigBuilder;
import java.util.Map;

/** The operator's settings, with their real defaults. */
public final class Configs {
    private Configs() {}

    /** @param settings by their names after "flushpoint." */
    public static OperatorConfig with(Map<String, String> settings) {
        SmallRyeConfigBuilder builder = new SmallRyeConfigBuilder()
                .withMapping(OperatorConfig.class)
                .withDefaultValue("flushpoint.namespace", "flushpoint");
        settings.forEach((name, value) -> builder.withDefaultValue("flushpoint." + name, value));
        return builder.build().getConfigMapping(OperatorConfig.class);
    }
}
