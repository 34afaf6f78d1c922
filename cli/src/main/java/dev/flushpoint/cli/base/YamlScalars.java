package dev.flushpoint.cli.base;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.BooleanNode;
import com.fasterxml.jackson.databind.node.DoubleNode;
import com.fasterxml.jackson.databind.node.LongNode;
import com.fasterxml.jackson.databind.node.NullNode;
import com.fasterxml.jackson.databind.node.NumericNode;
import com.fasterxml.jackson.databind.node.TextNode;
import java.math.BigInteger;
import java.util.Base64;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.snakeyaml.engine.v2.events.ScalarEvent;

/** Gives a scalar the type that kubectl gives it: that of YAML 1.1, except that times and dates stay strings. */
final class YamlScalars {
    private static final String STANDARD_TAG = "tag:yaml.org,2002:";

    /** Go's integer literals. The bound keeps a very long one from taking quadratic time. */
    private static final Pattern INTEGER = Pattern.compile(
            "([-+]?)(?:0x([0-9a-f]{1,99})|0b([01]{1,99})|0o?([0-7]{1,99})|(0|[1-9][0-9]{0,99}))",
            Pattern.CASE_INSENSITIVE);

    private static final int[] RADIX_OF_GROUP = {0, 0, 16, 2, 8, 10};
    private static final Pattern FLOAT = Pattern.compile("[-+]?(\\.[0-9]++|[0-9]++(\\.[0-9]*+)?)([eE][-+]?[0-9]++)?");

    private YamlScalars() {}

    /** @throws IllegalArgumentException if JSON cannot hold the value, or it does not fit its tag */
    static JsonNode of(ScalarEvent scalar) {
        String text = scalar.getValue();
        if (scalar.getTag().isEmpty()) {
            return scalar.isPlain() ? plain(text) : TextNode.valueOf(text);
        }
        return switch (scalar.getTag().get().replace(STANDARD_TAG, "!!")) {
            case "!!bool" -> tagged(text, plain(text).isBoolean());
            case "!!int" -> tagged(text, plain(text).isIntegralNumber());
            case "!!float" -> tagged(text, plain(text).isNumber());
            case "!!null" -> tagged(text, plain(text).isNull());
            case "!!binary" -> TextNode.valueOf(new String(Base64.getDecoder().decode(text.replace("\n", "")), UTF_8));
            default -> TextNode.valueOf(text);
        };
    }

    private static JsonNode tagged(String text, boolean fits) {
        if (!fits) {
            throw new IllegalArgumentException("the value does not fit its tag");
        }
        return plain(text);
    }

    private static JsonNode plain(String text) {
        return switch (text) {
            case "true", "True", "TRUE", "y", "Y", "yes", "Yes", "YES", "on", "On", "ON" -> BooleanNode.TRUE;
            case "false", "False", "FALSE", "n", "N", "no", "No", "NO", "off", "Off", "OFF" -> BooleanNode.FALSE;
            case "", "~", "null", "Null", "NULL" -> NullNode.instance;
            case ".nan", ".NaN", ".NAN", ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF", "-.inf", "-.Inf", "-.INF" ->
                throw new IllegalArgumentException("%s is not a number that JSON can hold. Quote it".formatted(text));
            default -> "+-.0123456789".indexOf(text.charAt(0)) < 0 ? TextNode.valueOf(text) : numberOrText(text);
        };
    }

    private static JsonNode numberOrText(String text) {
        String digits = text.startsWith("._") ? text : text.replace("_", "");
        Matcher integer = INTEGER.matcher(digits);
        if (integer.matches()) {
            int group = 2;
            while (integer.group(group) == null) {
                group++;
            }
            BigInteger value = new BigInteger(integer.group(1) + integer.group(group), RADIX_OF_GROUP[group]);
            if (value.bitLength() < Long.SIZE) {
                return LongNode.valueOf(value.longValue());
            }
        }
        double value = FLOAT.matcher(digits).matches() ? Double.parseDouble(digits) : Double.NaN;
        return Double.isFinite(value) ? number(value) : TextNode.valueOf(text);
    }

    /** kubectl sends 3.0 and 1e3 as integers. */
    static NumericNode number(double value) {
        return value == Math.rint(value) && Math.abs(value) < 0x1p63
                ? LongNode.valueOf((long) value)
                : DoubleNode.valueOf(value);
    }
}
