; int scale(int n, unsigned a[][100]) {
;   unsigned last = 0;
;   for (int j = 0; j < n; j++)
;     for (int i = 0; i < n; i++)
;       last = a[i][j] *= 3;
;   return last;
; }
;
; The original nest stays as the fallback, a value used after it comes from either path, the attributes that no
; longer hold are gone from the function and its callers, and a second run of the pass adds nothing.
;
; RUN: %opt -passes=tessel -tessel-force -S %s | FileCheck %s
; RUN: %opt -passes='function(tessel),function(tessel)' -tessel-force -S %s | FileCheck %s

target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: define i32 @scale(i64 %n, ptr %a) #0 {
; CHECK:         freeze i64 %n
; CHECK:         call {{.*}}i1 @scale.tessel(
; CHECK:         [[LAST:%.*]] = load i32, ptr %tessel.result
; CHECK-NEXT:    br label %done
; CHECK-NOT:     @scale.tessel
; CHECK:       inner:
; CHECK:         store i32 %new, ptr %cell
; CHECK:       done:
; CHECK-NEXT:    phi i32 {{.*}}[ [[LAST]], %tessel.guard
define i32 @scale(i64 %n, ptr %a) #0 {
entry:
  br label %outer

outer:
  %j = phi i64 [ 0, %entry ], [ %j.next, %latch ]
  br label %inner

inner:
  %i = phi i64 [ 0, %outer ], [ %i.next, %inner ]
  %cell = getelementptr inbounds [100 x i32], ptr %a, i64 %i, i64 %j
  %old = load i32, ptr %cell
  %new = mul i32 %old, 3
  store i32 %new, ptr %cell
  %i.next = add nuw nsw i64 %i, 1
  %inner.ends = icmp eq i64 %i.next, %n
  br i1 %inner.ends, label %latch, label %inner

latch:
  %j.next = add nuw nsw i64 %j, 1
  %outer.ends = icmp eq i64 %j.next, %n
  br i1 %outer.ends, label %done, label %outer

done:
  ret i32 %new
}

; CHECK-LABEL: define i32 @caller(ptr %a) #0 {
define i32 @caller(ptr %a) #0 {
  %last = call i32 @scale(i64 100, ptr %a)
  ret i32 %last
}

; CHECK: attributes #0 = { nounwind }
attributes #0 = { nofree nosync nounwind memory(argmem: readwrite) }
