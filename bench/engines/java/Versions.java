import org.apache.lucene.util.VectorUtil;
import org.apache.lucene.util.Version;

/** Prints the versions in use, and has Lucene log whether it can use the vector API. */
public final class Versions {
  public static void main(String[] args) {
    VectorUtil.dotProduct(new float[1], new float[1]);
    System.out.println(Version.LATEST + " on JDK " + Runtime.version().feature());
  }
}
