// SPDX-License-Identifier: MIT
import java.util.Scanner;

/** For each line of input, makes the JVM walk its stack from native code, that many times. */
public class WalksStack {
	static int depth(int levels) {
		if (levels > 0)
			return depth(levels - 1);
		System.gc();
		try {
			System.arraycopy(new int[1], 0, new long[1], 0, 1);
			return -1;
		} catch (ArrayStoreException expected) {
			return expected.getStackTrace().length;
		}
	}

	public static void main(String[] arguments) {
		System.out.println("ready");
		for (Scanner lines = new Scanner(System.in); lines.hasNextInt();) {
			for (int levels = lines.nextInt(); levels > 0; levels--)
				System.out.println(depth(levels));
			System.out.println("done");
		}
	}
}
